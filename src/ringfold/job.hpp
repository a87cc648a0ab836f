// From files of frames to a NeXus result, as the `integrate` command does it.
//
//   ringfold::Job job;
//   job.input.paths = {"scan_master.h5"};
//   job.setup.detectors[0].calibration = ringfold::read_poni("geometry.poni");
//   job.output.path = "patterns.h5";
//   const ringfold::Summary summary = ringfold::integrate(job, /*threads=*/4);
#pragma once

#include "ringfold/setup.hpp"

namespace ringfold {

/// What changes from frame to frame. The values are named as a monitor's are.
struct Motion {
  std::string energy{};                  ///< In keV, unless it has units.
  std::string goniometer{};              ///< pyFAI's JSON file, in the place of a calibration.
  std::vector<std::string> positions{};  ///< One for each of its motors.
  bool exact_energy = false;             ///< A matrix for each energy, which is slow.

  bool operator==(const Motion&) const = default;
};

/// Which frames to use, and the scan around them.
struct Input {
  std::vector<std::string> paths{};  ///< Files, "FILE::/dataset", patterns, folders or @lists.
  std::vector<Slice> frames{};       ///< None: all frames.
  std::string raw{};                 ///< For plain binary files: "<u2:512x512".
  std::string channel{};             ///< Of a Dectris threshold axis.
  bool open_every_file = false;      ///< Count the frames of each file of a long series.
  bool keep_order = false;           ///< Take an @list in the order of its lines.
  ReadRoute route = ReadRoute::pread;
  std::optional<Index> memory_bytes{};  ///< Each rank's memory for decoded frames.

  std::vector<std::string> monitors{};  ///< "FILE::NAME", or "::NAME" in each input. They multiply.
  std::vector<std::string> copies{};    ///< Motors and counters to carry along, named likewise.
  Index sum_frames = 1;                 ///< The frames in one row of the result; 0 for all.
  std::vector<Index> scan_shape{};      ///< Empty: the input's own.
  bool zigzag = false;                  ///< Every second line was recorded backwards.
  std::vector<std::string> grid{};  ///< A motor for each axis of the scan, whose positions place the rows.
  std::optional<Interval> monitor_range{};  ///< A frame whose monitor lies outside is a bad frame.
  Motion motion{};

  bool operator==(const Input&) const = default;
};

/// Where the result goes, and what to do about trouble on the way.
struct Output {
  std::string path{};
  WriteMode mode = WriteMode::subfiles;
  bool resume = false;     ///< Finish an earlier run, or do nothing if it is finished.
  bool overwrite = false;  ///< With `resume`, only where the inputs or the setup have changed.
  bool skip_bad_frames = false;
  double stall_timeout = default_stall_timeout;
  std::string report{};  ///< A JSON file of counts and timings.
};

struct Job {
  Input input{};
  Setup setup{};
  Output output{};
};

struct Summary {
  Index rows = 0;
  Index frames_done = 0;  ///< In this run.
  Index rows_skipped = 0;
};

/// Runs one job at a time in a process; a second caller waits.
RINGFOLD_API Summary integrate(const Job& job, int threads = 1, const Observer& observer = {});

}  // namespace ringfold
