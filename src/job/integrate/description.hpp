// What the result says beside its rows.
#pragma once

#include "compute/matrix/builder.hpp"
#include "io/config/recipe.hpp"
#include "io/results/description.hpp"
#include "job/integrate/inputs.hpp"

namespace ringfold::job {

/// All but the patterns' axes, which take a pass over the pixels. Throws Refused.
results::Description describe_result(const Arguments& arguments, const Inputs& inputs,
                                     const config::Recipe& recipe, Notices& notices);

/// `axes` has the builder's axes for each output.
void add_axes(results::Description& description, const std::vector<std::vector<matrix::Axis>>& axes);

}  // namespace ringfold::job
