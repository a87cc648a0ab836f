// Patterns in memory, and reading them from a result file.
//
//   const ringfold::Patterns first_ten = ringfold::read_patterns("patterns.h5", {.stop = 10});
//   const std::vector<double>& q = first_ten.axes.back().centres;
#pragma once

#include "ringfold/types.hpp"

namespace ringfold {

struct BinAxis {
  std::string name;   ///< "q", "2theta".
  std::string units;  ///< As NeXus spells them: "1/nm".
  std::vector<double> centres;
};

/// One output's values for some frames.
struct Patterns {
  std::string name;
  std::vector<BinAxis> axes;  ///< The radial one, or for a cake the azimuthal and then the radial one.
  Index rows = 0;
  std::vector<float> intensity{};  ///< Row by row. A bad frame's row is NaN.
  std::vector<float> errors{};     ///< Empty without an error model.
};

/// `name` chooses among several outputs; the default is the first.
RINGFOLD_API Patterns read_patterns(const std::string& path, const Slice& rows = {},
                                    const std::string& name = "");

}  // namespace ringfold
