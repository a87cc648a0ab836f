// Writes down what a job computes.
#pragma once

#include "io/config/detector.hpp"

namespace ringfold::config {

/// How a file's contents appear in a fingerprint.
std::string hash_text(std::uint64_t hash);

/// Sets the recipe's `config` and `fingerprint`. Every detector of `settings` has its calibration.
void record(const Settings& settings, const FileHashes& hashes, Recipe& recipe);

}  // namespace ringfold::config
