// How a job tells its caller what is going on. Called on the root only.
#pragma once

#include <functional>
#include <string>

#include "base/types.hpp"

namespace ringfold::job {

struct Progress {
  Index done = 0;      ///< In this run.
  Index total = 0;     ///< To do in this run.
  double seconds = 0;  ///< Since the first task.
};

struct Observer {
  std::function<void(const std::string&)> notice = [](const std::string&) {};
  /// Called after every batch or more often, and last with done == total if all went well. If it throws,
  /// the job stops with that error.
  std::function<void(const Progress&)> progress = [](const Progress&) {};
};

}  // namespace ringfold::job
