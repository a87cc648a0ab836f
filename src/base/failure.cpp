#include "base/failure.hpp"

#include <new>

namespace ringfold {

void Failure::raise() const {
  if (code == ExitCode::refused) throw Refused(message);
  if (code == ExitCode::interrupted) throw Interrupted(message);
  throw Failed(message);
}

std::optional<Failure> attempt(const std::function<void()>& step) {
  try {
    step();
    return std::nullopt;
  } catch (const Error& error) {
    return Failure{error.exit_code(), error.what()};
  } catch (const std::bad_alloc&) {
    return Failure{ExitCode::failed, "out of memory; run fewer ranks on each node, or ask for more memory"};
  } catch (const std::exception& error) {
    return Failure{ExitCode::failed, error.what()};
  }
}

}  // namespace ringfold
