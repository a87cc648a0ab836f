// Where a fit starts. Only the curve itself decides that, so a row never depends on its neighbours.
#pragma once

#include <span>
#include <vector>

#include "base/types.hpp"

namespace ringfold::steps {

enum class Start {
  searched,  ///< Each peak starts at the highest hump that is nearer to its centre than to another's.
  as_given,  ///< Each peak starts at its centre. That finds a shoulder, which is no hump.
};

/// The parameters of peak_model.hpp, with a peak for each of the rising `centres`. `y` has no gaps, and is
/// used up as working memory.
std::vector<double> start_values(std::span<const double> x, std::span<double> y,
                                 std::span<const double> centres, Start start);

}  // namespace ringfold::steps
