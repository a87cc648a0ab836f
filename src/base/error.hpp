// Errors by what the program does about them. Each takes a finished message, or a format and its values.
#pragma once

#include <fmt/core.h>

#include <string>
#include <system_error>

#include "ringfold/error.hpp"

namespace ringfold {

template <ExitCode code>
class ErrorWithCode : public Error {
 public:
  explicit ErrorWithCode(const std::string& message) : Error(code, message) {}
  template <class First, class... Rest>
  ErrorWithCode(fmt::format_string<const First&, const Rest&...> format, const First& first,
                const Rest&... rest)
      : Error(code, fmt::format(format, first, rest...)) {}
};

/// The run failed.
using Failed = ErrorWithCode<ExitCode::failed>;
/// The input or the options cannot be used, and nothing has been written.
using Refused = ErrorWithCode<ExitCode::refused>;
/// The job was asked to stop.
using Interrupted = ErrorWithCode<ExitCode::interrupted>;

/// Stored bytes are not what their format promises.
class CorruptData : public Failed {
 public:
  using Failed::Failed;
};

/// A system call failed with `code`, an errno value.
class IoError : public Failed {
 public:
  IoError(int code, const std::string& action)
      : Failed("{}: {}", action, std::generic_category().message(code)), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

}  // namespace ringfold
