// What a job computes, from its options and the files that they name.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/arguments.hpp"
#include "compute/matrix/plan.hpp"
#include "compute/matrix/slab.hpp"
#include "io/chunks/contents.hpp"

namespace ringfold::config {

/// What the frames of one detector say about themselves.
struct Input {
  std::string path;  ///< Of the first file, for messages.
  FrameShape shape;
  std::optional<Image<std::uint8_t>> pixel_mask;  ///< The file's own; non-zero is masked.
  std::optional<io::MasterGeometry> geometry{};   ///< Used when no other is given.
  bool flat_applied = false;
};

struct Recipe {
  /// Builder(plan) gives the slabs and axes. An output's `solid_angle`, `polarization` and
  /// `normalization_factor`, and each detector's geometry, are here too.
  matrix::Plan plan;
  std::vector<std::string> names;  ///< For each output. A lone output may have none: it is /entry/data.
  std::vector<matrix::OutputRule> rules;       ///< For each output.
  std::vector<matrix::InvalidValues> invalid;  ///< For each detector.
  std::vector<std::string> detector_names;

  /// Name and value of all that decides the numbers. A file appears as a hash of its values, not its path.
  std::vector<std::pair<std::string, std::string>> fingerprint;
  /// JSON that gives the same result through --config.
  std::string config;
  /// Every file that was read: none may be the output.
  std::vector<std::string> files;

  void fields(auto& visit) { visit(plan, names, rules, invalid, detector_names, fingerprint, config, files); }
};

/// The options that resolve() reads.
std::vector<Option> options();

/// The arguments, with the options of other layers that --config implies and that were not given, such as
/// --monitor, --frames and --scan-shape. Call it first, on the rank that resolves.
Arguments with_config(const Arguments& given, Notices& notices);

/// `inputs` has one element, or with --multi-geometry one for each input. Throws Refused.
Recipe resolve(const Arguments& arguments, std::span<const Input> inputs, Notices& notices);

}  // namespace ringfold::config
