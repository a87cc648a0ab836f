// What one result row holds, as bytes. The kernel fills rows, and the sinks store them.
#pragma once

#include "base/pixel_type.hpp"

namespace ringfold {

struct RowField {
  Index output = 0;                 ///< Which result of the run it belongs to.
  std::string name;                 ///< I, I_errors, sum_signal, sum_normalization, sum_variance or count.
  PixelType type = PixelType::f32;  ///< f32 for I and I_errors, f64 for the sums.
  std::vector<Index> shape;         ///< Of one row: {radial} or {azimuthal, radial}.
  Index offset = 0;                 ///< In bytes from the start of the row; a multiple of 8.

  Index elements() const { return product(shape); }
  Index bytes() const { return elements() * size_of(type); }
  bool operator==(const RowField&) const = default;
  void fields(auto& visit) { visit(output, name, type, shape, offset); }
};

struct RowLayout {
  std::vector<RowField> columns;
  Index row_bytes = 0;  ///< A multiple of 8. Padding is zero.

  bool operator==(const RowLayout&) const = default;
  void fields(auto& visit) { visit(columns, row_bytes); }
};

}  // namespace ringfold
