#pragma once

#include "cli/plot/chart.hpp"
#include "ringfold/job.hpp"

namespace ringfold::plot {

/// The input's one chosen frame, or its first, as `integrate` would see it with this setup. All files that
/// were read are added to `files`.
Chart input_frame_chart(Input input, Setup setup, std::vector<std::string>& files, Notices& notices);

}  // namespace ringfold::plot
