// What the result says beside its rows.
#pragma once

#include "matrix/builder.hpp"
#include "recipe/recipe.hpp"
#include "run/inputs.hpp"
#include "sink/description.hpp"

namespace ringfold::run {

/// All but the patterns' axes, which take a pass over the pixels. Throws Refused.
sink::Description describe_result(const Arguments& arguments, const Inputs& inputs,
                                  const recipe::Recipe& recipe, Notices& notices);

/// `axes` has the builder's axes for each output.
void add_axes(sink::Description& description, const std::vector<std::vector<matrix::Axis>>& axes);

}  // namespace ringfold::run
