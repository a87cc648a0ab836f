// Reads masks and images into a plan, each once however many outputs use it.
#pragma once

#include <map>

#include "io/config/detector.hpp"

namespace ringfold::config {

/// Arrays from memory, by the names that stand for them.
using NamedArrays = std::map<std::string, Image<double>>;

/// Moves the values of the maps that are arrays into `arrays`, and gives them names in place of a path.
void name_arrays(Corrections& corrections, NamedArrays& arrays);

/// For one detector. It borrows all that it is given. Its functions throw Refused.
struct PixelArrays {
  /// These give a place in the plan, or nothing where there is nothing to apply.
  std::optional<Index> mask(std::vector<PixelMap> maps, bool with_detector_mask);
  /// Follows mask() for every output.
  std::optional<Index> mean(const std::vector<PixelMap>& maps, const CorrectionKind& kind);

  const FrameSource& source;
  const LoadedDetector& detector;
  const ValidPixels& valid;
  const NamedArrays& arrays;
  ResolvedSetup& resolved;
  FileHashes& hashes;
  Notices& notices;
  std::map<std::pair<std::string, std::string>, std::optional<Index>> known{};
  std::vector<std::string> masked{};  ///< What has been masked, for people: "12 pixels (beamstop.edf)".
  std::vector<std::optional<Index>> masks_of_outputs{};
};

}  // namespace ringfold::config
