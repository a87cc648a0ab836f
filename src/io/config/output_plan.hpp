// From what was asked of one result to what is computed: its defaults and its checks.
#pragma once

#include "io/config/config.hpp"
#include "io/config/resolve.hpp"

namespace ringfold::config {

/// Leaves the per-pixel maps empty. These throw Refused.
matrix::OutputPlan plan_output(const OutputSetup& output, Notices& notices);

matrix::OutputRule rule_of(const OutputSetup& output, const matrix::OutputPlan& plan, Notices& notices);

/// `about` starts the message.
void check_normalization_factor(double factor, const std::string& about = {});

/// In a plan that moves, keeps the range of a cake's or a map's second axis from depending on the frames.
void hold_second_axis(const OutputSetup& output, const matrix::Plan& whole, matrix::OutputPlan& plan);

/// A range in the wrong unit would give a result of empty bins without a word.
void note_range_off_detector(const OutputSetup& output, const matrix::OutputPlan& plan,
                             const std::vector<matrix::DetectorPlan>& detectors, Notices& notices);

}  // namespace ringfold::config
