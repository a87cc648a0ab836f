// The options that say how a job runs, as opposed to what it computes.
#pragma once

#include <string>
#include <vector>

#include "base/arguments.hpp"
#include "io/chunks/contents.hpp"
#include "io/results/output.hpp"
#include "mpi/communicator.hpp"

namespace ringfold::job {

struct Settings {
  std::string output;
  std::string report;
  results::OpenOptions open;
  io::ReadOptions read;
  bool dry_run = false;
  bool skip_bad_frames = false;
  double stall_timeout = mpi::default_patience;

  bool collective() const { return open.mode == results::WriteMode::collective; }
  void fields(auto& visit) {
    visit(output, report, open.mode, open.resume, open.overwrite, read, dry_run, skip_bad_frames,
          stall_timeout);
  }
};

/// Throws Refused.
Settings read_settings(const Arguments& arguments);

}  // namespace ringfold::job
