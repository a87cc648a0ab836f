#pragma once

#include <functional>
#include <span>

#include "base/error.hpp"
#include "compute/kernel/rows.hpp"

namespace ringfold::kernel {

/// Runs a step of one frame, unless the frame has failed; a failure stays with that frame.
template <class Step>
bool attempt(Frame& frame, Step step) {
  if (!frame.error.empty()) return false;
  try {
    step();
    return true;
  } catch (const Error& error) {
    frame.error = error.what();
    if (dynamic_cast<const IoError*>(&error) != nullptr) frame.fault = Fault::unreadable;
    return false;
  }
}

/// Frames of one pixel type that share a pass, one to a lane, and where their sums go.
struct Batch {
  std::span<Frame> frames;
  std::span<const FrameUse> uses;
  Rows& rows;
  const std::function<void()>& between;

  Index size() const { return std::ssize(frames); }

  void deliver(Index lane, Index output, Range bins, const BinRun& sums) const {
    attempt(frames[lane], [&] { rows.add(uses[lane], output, bins, sums); });
  }
};

}  // namespace ringfold::kernel
