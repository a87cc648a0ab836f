// How the library reports trouble.
//
//   try {
//     ringfold::read_poni("missing.poni");
//   } catch (const ringfold::Error& error) {
//     std::cerr << error.what() << '\n';
//   }
#pragma once

#include <stdexcept>
#include <string>

/// Marks what the shared library exports.
#define RINGFOLD_API __attribute__((visibility("default")))

namespace ringfold {

/// How a job ended. The numbers are the exit codes of the program.
enum class ExitCode {
  done = 0,
  failed = 1,
  refused = 2,  ///< The input or the options cannot be used, and nothing has been written.
  skipped_frames = 3,
  interrupted = 75,  ///< The job was asked to stop, and can be resumed.
};

/// The message names the file, the cause and the remedy.
class RINGFOLD_API Error : public std::runtime_error {
 public:
  Error(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ExitCode exit_code() const { return code_; }

 private:
  ExitCode code_;
};

}  // namespace ringfold
