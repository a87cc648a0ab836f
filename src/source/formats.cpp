#include "source/format.hpp"
#include "source/hdf5/hdf5.hpp"

namespace ringfold::source {

std::span<const Format> formats() {
  static const std::vector<Format> all{hdf5_format()};
  return all;
}

}  // namespace ringfold::source
