// Reads masks and images into a plan, each once however many outputs use it.
#pragma once

#include <map>

#include "io/config/detector.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::config {

/// For one detector. It borrows all that it is given. Its functions throw Refused.
class PixelArrays {
 public:
  PixelArrays(const Input& input, const LoadedDetector& detector, const matrix::InvalidValues& invalid,
              matrix::Plan& plan, FileHashes& hashes, Notices& notices)
      : input_(input),
        detector_(detector),
        invalid_(invalid),
        plan_(plan),
        hashes_(hashes),
        notices_(notices) {}

  /// These give a place in the plan, or nothing where there is nothing to apply.
  std::optional<Index> mask(std::vector<std::string> specs, bool with_detector_mask);
  /// `role` is "dark", "flat", "absorption" or "variance".
  std::optional<Index> mean(const std::vector<std::string>& specs, const std::string& role);

 private:
  io::MeanImage read(const std::string& spec, const std::string& role);
  void drop_dead_flat_pixels(std::vector<float>& flat) const;

  const Input& input_;
  const LoadedDetector& detector_;
  const matrix::InvalidValues& invalid_;
  matrix::Plan& plan_;
  FileHashes& hashes_;
  Notices& notices_;
  std::map<std::pair<std::string, std::vector<std::string>>, std::optional<Index>> known_;
};

}  // namespace ringfold::config
