// Placing rows by their measured positions, as a fly scan needs.
#pragma once

#include "io/results/description.hpp"

namespace ringfold::job {

/// Gives the scan, which has its shape, even axes from each motor's least position to its greatest, and each
/// row the nearest cell. Throws Refused.
void place_on_grid(results::Scan& scan, std::span<const results::Series> motors, Notices& notices);

}  // namespace ringfold::job
