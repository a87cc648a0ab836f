// The one rule for which raw values count: in frames, darks and flats, and in every command.
#pragma once

#include "io/config/detector.hpp"

namespace ringfold::config {

struct ValidityRule {
  matrix::InvalidValues values;
  std::vector<std::string> reasons{};  ///< For people: "values above 8352 (saturation_value)".
};

/// `detector` is null for a command that knows no detector model. Throws Refused.
ValidityRule validity_rule(const ValidPixels& valid, const FrameSource& source,
                           const LoadedDetector* detector);

/// For a result's identity: the rule, if the first release took other values of these frames for invalid.
std::optional<std::string> revised_rule(const ValidPixels& valid, const FrameSource& source,
                                        const LoadedDetector* detector);

/// What a dark or a flat says about itself.
struct CorrectionImage {
  PixelType type = PixelType::f64;
  io::DeclaredInvalid invalid{};
  bool is_flat = false;
};

/// The frames' rule, less what would hit the honest values of a correction, and with the correction's own.
matrix::InvalidValues invalid_in_correction(const ValidPixels& valid, const FrameSource& source,
                                            const LoadedDetector& detector, const CorrectionImage& image);

/// What the input declares, with the codes of a virtual dataset's sources spelt out for the type `type`.
io::DeclaredInvalid declared_for_type(io::DeclaredInvalid declared, PixelType type);

/// The line that each run says. `masks` are PixelArrays' words for them.
std::string masking_text(const std::vector<std::string>& masks, const ValidityRule& rule);

}  // namespace ringfold::config
