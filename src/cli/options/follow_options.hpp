#pragma once

#include "cli/options/options.hpp"
#include "io/config/config.hpp"

namespace ringfold::cli {

Options follow_options(config::Following& following);
/// Reads the value of --idle-timeout.
double idle_seconds(const Value& value);
/// Refuses the options that have an effect only with --follow.
void expect_following(const Arguments& arguments, bool follows);

}  // namespace ringfold::cli
