// The options that say how a job runs, as opposed to what it computes.
#pragma once

#include <string>
#include <vector>

#include "base/arguments.hpp"
#include "comm/communicator.hpp"
#include "sink/output.hpp"
#include "stack/contents.hpp"

namespace ringfold::run {

struct Settings {
  std::string output;
  std::string report;
  sink::OpenOptions open;
  stack::ReadOptions read;
  bool dry_run = false;
  bool skip_bad_frames = false;
  double stall_timeout = comm::default_patience;

  bool collective() const { return open.mode == sink::WriteMode::collective; }
  void fields(auto& visit) {
    visit(output, report, open.mode, open.resume, open.overwrite, read, dry_run, skip_bad_frames,
          stall_timeout);
  }
};

/// Throws Refused.
Settings read_settings(const Arguments& arguments);

}  // namespace ringfold::run
