#include "compute/steps/least_squares.hpp"

namespace ringfold::steps {
namespace {

/// Most fits have one peak, and Eigen is several times as fast when it knows the size.
constexpr int one_peak = line_parameters + peak_parameters;
using OnePeakSquare = Eigen::Matrix<double, one_peak, one_peak>;
using OnePeakVector = Eigen::Matrix<double, one_peak, 1>;

/// Solves for each of the columns that follow one another from `values` on.
template <class Matrix, class Column>
bool solve_columns(const Square& matrix, double* values, Index columns) {
  const Eigen::LLT<Matrix> factors(matrix);
  if (factors.info() != Eigen::Success) return false;
  for (Index column = 0; column < columns; ++column) {
    Eigen::Map<Column> solution(values + column * matrix.rows(), matrix.rows());
    factors.solveInPlace(solution);
    if (!solution.allFinite()) return false;
  }
  return true;
}

bool solve_any_size(const Square& matrix, double* values, Index columns) {
  return matrix.rows() == one_peak ? solve_columns<OnePeakSquare, OnePeakVector>(matrix, values, columns)
                                   : solve_columns<Square, Vector>(matrix, values, columns);
}

}  // namespace

bool solve_symmetric(const Square& matrix, Vector& values) {
  return solve_any_size(matrix, values.data(), 1);
}

bool invert_symmetric(Square& matrix) {
  const Square original = matrix;
  matrix.setIdentity();
  return solve_any_size(original, matrix.data(), matrix.cols());
}

void hold_fixed(Square& inverse, Index parameter) {
  const Vector column = inverse.col(parameter);
  if (column[parameter] <= 0) return;
  for (Index j = 0; j < inverse.cols(); ++j) inverse.col(j) -= column * (column[j] / column[parameter]);
  isolate(inverse, parameter);
  inverse(parameter, parameter) = 0;
}

}  // namespace ringfold::steps
