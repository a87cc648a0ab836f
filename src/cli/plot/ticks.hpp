// Round numbers for an axis. They are chosen here and not by gnuplot, so that the margins can fit them.
#pragma once

#include <vector>

#include "cli/plot/chart.hpp"

namespace ringfold::plot {

/// At most about `most`, with as many digits as tell them apart. `whole` allows whole numbers only.
std::vector<Tick> linear_ticks(Interval range, double most, bool whole = false);
std::vector<Tick> log_ticks(Interval range, double most);

}  // namespace ringfold::plot
