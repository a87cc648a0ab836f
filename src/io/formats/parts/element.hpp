// A stored pixel's type and byte order.
#pragma once

#include "base/pixel_type.hpp"
#include "compute/codec/codec.hpp"

namespace ringfold::io {

struct Element {
  PixelType type = PixelType::u8;
  bool big_endian = false;

  /// A byte swap where one is needed, else nothing.
  codec::Chain chain() const;
  bool operator==(const Element&) const = default;
};

/// `kind` is NumPy's letter: u, i, f or b. A boolean is read as uint8. Refusals start with `what`.
PixelType pixel_type(char kind, Index bits, const std::string& what);

/// "<u2", ">f4", "|b1", or a name such as "uint16". Refusals start with `what`.
Element parse_numpy_type(std::string_view text, const std::string& what);

}  // namespace ringfold::io
