// From a setup to a plan for the matrices: its defaults filled in, its files read, and all of it checked.
#pragma once

#include "compute/matrix/plan.hpp"
#include "compute/matrix/slab.hpp"
#include "io/chunks/contents.hpp"
#include "ringfold/setup.hpp"

namespace ringfold::config {

/// What the frames of one detector say about themselves.
struct FrameSource {
  std::string path;  ///< Of the first file, for messages.
  FrameShape shape;
  PixelType type = PixelType::u32;
  io::Metadata metadata{};  ///< Without the scan.
};

struct ResolvedSetup {
  matrix::Plan plan;
  std::vector<matrix::OutputRule> rules;       ///< For each output.
  std::vector<matrix::InvalidValues> invalid;  ///< For each detector.

  // These stay on the root.
  Setup setup;  ///< Every detector has its calibration, and every array a name in place of its values.
  /// Key and value of all that decides the numbers. A file appears as a hash of its values, not its path.
  NamedTexts identity;
  std::vector<std::string> files;  ///< All that were read.
  Notices masking;                 ///< For each detector, the line that says which pixels are left out.

  void fields(auto& visit) { visit(plan, rules, invalid); }
};

/// `sources` has one element, or with multi_geometry one for each input. Throws Refused.
ResolvedSetup resolve(const Setup& setup, std::span<const FrameSource> sources, Notices& notices,
                      const matrix::Movement& movement = {});

}  // namespace ringfold::config
