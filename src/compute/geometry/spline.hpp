// Fit2D's description of a detector's spatial distortion.
#pragma once

#include "base/types.hpp"

namespace ringfold::geometry {

/// A bicubic B-spline over the frame, in pixels. Outside its knots it keeps its value at the border.
struct SplineSurface {
  std::vector<double> column_knots;
  std::vector<double> row_knots;
  std::vector<double> coefficients;  ///< The row index runs fastest.

  /// The values at (row, first_column), (row, first_column + 1), ...
  void along_row(double row, double first_column, std::span<double> values) const;
  void fields(auto& visit) { visit(column_knots, row_knots, coefficients); }
};

struct Spline {
  FrameShape shape;
  double pixel1_m = 0;
  double pixel2_m = 0;
  SplineSurface shift1;  ///< Added to the row coordinate.
  SplineSurface shift2;  ///< Added to the column coordinate.

  void fields(auto& visit) { visit(shape, pixel1_m, pixel2_m, shift1, shift2); }
};

/// `name` is for messages. Throws Refused.
Spline parse_spline(std::string_view text, const std::string& name);

/// For frames in which `factors` pixels have been added into one.
Spline binned(Spline spline, FrameShape factors);

}  // namespace ringfold::geometry
