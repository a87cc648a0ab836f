// Writes down what a job computes.
#pragma once

#include "recipe/detector.hpp"

namespace ringfold::recipe {

/// Sets the recipe's `config` and `fingerprint`. Every detector of `settings` has its calibration.
void record(const Settings& settings, const FileHashes& hashes, Recipe& recipe);

}  // namespace ringfold::recipe
