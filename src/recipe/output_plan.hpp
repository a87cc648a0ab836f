// From what was asked of one result to what is computed: its defaults and its checks.
#pragma once

#include "recipe/settings.hpp"

namespace ringfold::recipe {

/// Leaves the per-pixel maps empty. These throw Refused.
matrix::OutputPlan plan_output(const OutputSettings& output, Notices& notices);

matrix::OutputRule rule_of(const OutputSettings& output, const matrix::OutputPlan& plan, Notices& notices);

}  // namespace ringfold::recipe
