// An error as a value, so that it can travel between ranks.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/error.hpp"

namespace ringfold {

struct Failure {
  ExitCode code = ExitCode::failed;
  std::string message;

  /// Throws Refused, Interrupted or Error, as the code says.
  [[noreturn]] void raise() const;
  void fields(auto& visit) { visit(code, message); }
};

/// Runs `step` and returns what it threw.
std::optional<Failure> attempt(const std::function<void()>& step);

}  // namespace ringfold
