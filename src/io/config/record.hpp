// Writes down what a job computes.
#pragma once

#include "io/config/detector.hpp"

namespace ringfold::config {

/// The keys are those of the config, joined by dots.
NamedTexts identity_of(const ResolvedSetup& resolved, const FileHashes& hashes);

/// JSON that gives the same result as a config.
std::string config_text(const ResolvedSetup& resolved, const Input& input);

/// JSON that geometry::read_calibration() reads. An orientation that is not stated is 0.
std::string calibration_text(const Calibration& calibration);

}  // namespace ringfold::config
