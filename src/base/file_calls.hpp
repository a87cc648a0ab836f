// Tells a thread that is busy with many slow files from one that is stuck on a single file.
#pragma once

#include <atomic>

#include "base/types.hpp"

namespace ringfold {

/// How often this thread has opened, examined, read or written a file through base/file.hpp. Another thread
/// may watch the count while this one lives.
inline std::atomic<Index>& file_calls() {
  thread_local std::atomic<Index> count = 0;
  return count;
}

}  // namespace ringfold
