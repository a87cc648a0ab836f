// Whether the scan that the user states fits the rows and the motors.
#pragma once

#include "io/results/description.hpp"

namespace ringfold::job {

struct Evidence {
  std::span<const results::Series> series;
  std::vector<std::string> motors;  ///< The series that are motors for sure. The rest may be anything.
  std::vector<Index> own_shape;     ///< Of the input, if its frames are the rows.
  Index rows = 0;
};

/// These throw Refused.
void check_extents(const std::vector<Index>& shape);
/// A scan may have been broken off within its last line; or earlier, if its lines are known to be that long.
void check_points(const std::vector<Index>& shape, const Evidence& evidence, Notices& notices);

void compare_with_motors(const results::Scan& scan, const Evidence& evidence, Notices& notices);

}  // namespace ringfold::job
