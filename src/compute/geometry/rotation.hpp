#pragma once

#include <array>

#include "compute/geometry/geometry.hpp"

namespace ringfold::geometry {

/// Row by row, the matrix that takes (axis 1, axis 2, normal) of the detector to (y, x, z) of the laboratory.
std::array<double, 9> rotation_matrix(const Pose& pose);

}  // namespace ringfold::geometry
