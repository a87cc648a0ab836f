#include "job/team/stop.hpp"

#include <atomic>

#include "base/error.hpp"

namespace ringfold::job {
namespace {

std::atomic<int> deferrals{0};
std::atomic<const char*> stop_cause{nullptr};

}  // namespace

DeferStop::DeferStop() { ++deferrals; }
DeferStop::~DeferStop() { --deferrals; }

bool request_stop(const char* cause) {
  stop_cause = cause;
  return deferrals > 0;
}

void throw_if_stop_requested() {
  if (const char* cause = stop_cause) throw Interrupted("interrupted by {}", cause);
}

}  // namespace ringfold::job
