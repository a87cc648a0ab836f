// The small linear systems of a fit, solved by Eigen. Only this layer's own sources include it.
#pragma once

#include <Eigen/Cholesky>

#include "compute/steps/peak_fit.hpp"
#include "compute/steps/peak_model.hpp"

namespace ringfold::steps {

inline constexpr int most_parameters = line_parameters + peak_parameters * most_peaks;

/// These live on the stack.
using Vector = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, most_parameters, 1>;
using Square =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, most_parameters + 1, most_parameters + 1>;

/// Turns `values` into the x of `matrix` x = `values`. Returns false unless the matrix is positive definite.
bool solve_symmetric(const Square& matrix, Vector& values);
/// In place, and likewise.
bool invert_symmetric(Square& matrix);

/// Makes an unknown independent of the others, and equal to its right-hand side.
inline void isolate(Square& matrix, Index unknown) {
  for (Index i = 0; i < matrix.rows(); ++i) matrix(i, unknown) = matrix(unknown, i) = 0;
  matrix(unknown, unknown) = 1;
}

/// Turns an inverse of J'J into what it would be with one parameter held fixed.
void hold_fixed(Square& inverse, Index parameter);

}  // namespace ringfold::steps
