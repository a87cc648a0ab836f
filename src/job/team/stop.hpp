// A request to stop, such as a signal. Only the program makes one. Whatever we write survives a kill, so it
// may end the process at once, unless there is work to flush and someone has promised to look for requests.
#pragma once

namespace ringfold::job {

/// That promise. They nest.
class DeferStop {
 public:
  DeferStop();
  DeferStop(DeferStop&&) = delete;
  ~DeferStop();
};

/// Safe in a signal handler. Returns whether a DeferStop exists. `cause` must last: "SIGTERM".
bool request_stop(const char* cause);

/// Throws Interrupted once there has been a request.
void throw_if_stop_requested();

}  // namespace ringfold::job
