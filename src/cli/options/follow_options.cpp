#include "cli/options/follow_options.hpp"

#include "base/limits.hpp"

namespace ringfold::cli {

Options follow_options(config::Following& following) {
  return {
      heading("Following a scan"),
      {"follow", "", "Go on as frames arrive. The input need not exist yet.", store(following.is_on),
       Option::set_by_campaign},
      {"expect", "N",
       "With --follow: end after N frames. Default: what the input announces, or its end marker.",
       [&](const Value& value) { following.expect = value.integer(1, limits::frames); }},
      {"idle-timeout", "SECONDS",
       fmt::format(
           "With --follow: end when nothing has come for so long, with code 75 if frames are missing. "
           "Default: {:g}.",
           config::Following().idle_timeout),
       [&](const Value& value) { following.idle_timeout = idle_seconds(value); }},
  };
}

double idle_seconds(const Value& value) {
  if (value.number() > 0) return value.number();
  throw Refused("{} is {}; give a number of seconds above 0", value.option, value.text);
}

void expect_following(const Arguments& arguments, bool follows) {
  for (const auto& [name, value] : arguments.options) {
    if (!follows && (name == "expect" || name == "idle-timeout"))
      throw Refused("--{} has no effect without --follow; give both", name);
  }
}

}  // namespace ringfold::cli
