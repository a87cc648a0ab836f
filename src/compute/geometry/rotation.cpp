#include "compute/geometry/rotation.hpp"

#include <Eigen/Core>

#include "compute/geometry/portable_math.hpp"

namespace ringfold::geometry {
namespace {

using Matrix = Eigen::Matrix<double, 3, 3, Eigen::RowMajor | Eigen::DontAlign>;

/// Eigen::AngleAxis would use the C library's sine, which depends on the CPU.
Matrix turn_about(int axis, double angle) {
  const int from = (axis + 1) % 3;
  const int to = (axis + 2) % 3;
  Matrix turn = Matrix::Identity();
  turn(from, from) = turn(to, to) = portable_cos(angle);
  turn(to, from) = portable_sin(angle);
  turn(from, to) = -turn(to, from);
  return turn;
}

}  // namespace

std::array<double, 9> rotation_matrix(const Pose& pose) {
  std::array<double, 9> entries{};
  // The first two rotations are left-handed.
  Eigen::Map<Matrix>(entries.data()) =
      turn_about(2, pose.rot3_rad) * turn_about(1, -pose.rot2_rad) * turn_about(0, -pose.rot1_rad);
  return entries;
}

}  // namespace ringfold::geometry
