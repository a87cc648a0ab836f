// Errors by what the program does about them. A message names the file, the cause and the remedy.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>
#include <system_error>

namespace ringfold {

enum class ExitCode { done = 0, failed = 1, refused = 2, skipped_frames = 3, interrupted = 75 };

/// Joins anything that can be streamed.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// The run failed.
class Error : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Error(const std::string& first, const Parts&... rest)
      : std::runtime_error(concat(first, rest...)) {}
  virtual ExitCode exit_code() const { return ExitCode::failed; }
};

/// The input or the options cannot be used, and nothing has been written.
class Refused : public Error {
 public:
  using Error::Error;
  ExitCode exit_code() const override { return ExitCode::refused; }
};

/// Stored bytes are not what their format promises.
class CorruptData : public Error {
 public:
  using Error::Error;
};

/// A system call failed with `code`, an errno value.
class IoError : public Error {
 public:
  IoError(int code, const std::string& action)
      : Error(action, ": ", std::generic_category().message(code)), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

}  // namespace ringfold
