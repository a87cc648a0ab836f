#include "job/reduce/reduce.hpp"

#include <cmath>

#include "base/limits.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/shared_options.hpp"

namespace ringfold::cli {
namespace {

Options operation_options(reduce::Operations& to) {
  const auto add_ring = [&](const Value& value) {
    const Interval ring = value.pair(':', {{0, HUGE_VAL}});
    if (!(ring.low >= 0 && ring.high > ring.low))
      throw Refused("{} {}: give radii with 0 <= inner < outer", value.option, value.text);
    to.annuli.push_back(ring);
    limits::check(std::ssize(to.annuli), 256, value.option + ": the rings");
  };
  const auto expect_ring = [&] {
    if (to.annuli.empty())
      throw Refused("--op annular and --center need a ring; give its radii with --annulus INNER:OUTER");
  };
  const auto add_operation = [&to, expect_ring](const Value& value) {
    if (value.text == "annular") return expect_ring();
    (value.text == "sum"   ? to.sum
     : value.text == "max" ? to.max
     : value.text == "com" ? to.com
                           : to.frame_sum) = true;
  };
  const auto set_center = [&to, expect_ring](const Value& value) {
    to.center = {value.pair(',').low, value.pair(',').high};
    expect_ring();
  };
  return {{"annulus", "INNER:OUTER",
           "A virtual detector: the pixels with INNER <= radius < OUTER. Implies --op annular.", add_ring,
           Option::repeatable},
          {"op", "sum|max|frame-sum|com|annular",
           "Over the frames: the sum or the maximum image. For each frame: its total, its centre of mass "
           "(row, column) or its counts in each --annulus. Repeat it to get several from one pass.",
           add_operation, Option::repeatable},
          {"center", "ROW,COLUMN",
           "The centre of the annuli; the first pixel is at 0,0. Default: the frame's middle.", set_center}};
}

}  // namespace

Command reduce_command() {
  const auto job = std::make_shared<reduce::Reduction>();
  Output& output = job->output;
  return {
      "reduce",
      "Sum and maximum images; each frame's total, centre of mass and virtual detectors",
      "INPUT[::/dataset]...",
      destination_options("The HDF5 file to write.", output.path, output.overwrite) +
          Options{resume_option(output.resume)} + operation_options(job->operations) +
          pixel_options(job->corrections, job->detector_mask, job->valid) + scan_options(job->input) +
          reading_options(job->input) + trouble_options(output) + Options{report_option(output.report)},
      {"mpirun -n 8 ringfold reduce scan_master.h5 --op sum --op max -o images.h5",
       "ringfold reduce stack.h5 --op sum --frames 41 -o frame_41.h5",
       "ringfold reduce scan.hspy --op com --annulus 0:12 --annulus 40:100 --center 127.2,130.5 -o maps.h5"},
      [job](job::Team& team, const Arguments& arguments) {
        job->input.paths = arguments.operands;
        return conclude(team, reduce::run_reduce(team, *job, console_observer()));
      }};
}

}  // namespace ringfold::cli
