// pyFAI's goniometer file: a detector, and formulas for where some motors put it.
#pragma once

#include "compute/geometry/placement.hpp"
#include "io/config/formula.hpp"

namespace ringfold::config {

class Goniometer {
 public:
  /// Throws Refused.
  Goniometer(std::string_view text, const std::string& file, Notices& notices);

  /// It has no pose.
  const Calibration& calibration() const { return calibration_; }
  const std::vector<std::string>& motors() const { return motors_; }

  /// For one position of each motor. Throws Refused where no detector can be.
  geometry::Placement at(std::span<const double> positions);

 private:
  Calibration calibration_;
  std::vector<std::string> motors_;
  std::vector<double> values_;  ///< Of the motors, the parameters and the constants.
  std::vector<std::optional<Formula>> formulas_;
};

}  // namespace ringfold::config
