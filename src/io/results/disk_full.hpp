#pragma once

#include <cerrno>

#include "base/error.hpp"

namespace ringfold::results {

/// Runs a step that writes, and adds the remedy to the message where it runs out of space.
template <class Step>
decltype(auto) with_space_advice(Step&& step) {
  try {
    return step();
  } catch (const IoError& error) {
    if (error.code() != ENOSPC && error.code() != EDQUOT && error.code() != EFBIG) throw;
    throw Failed("{}; make room, then run the same command with --resume", error.what());
  }
}

}  // namespace ringfold::results
