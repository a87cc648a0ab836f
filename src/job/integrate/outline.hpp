// What every rank knows of a job.
#pragma once

#include <cstdint>
#include <vector>

#include "compute/matrix/slab.hpp"
#include "job/integrate/settings.hpp"

namespace ringfold::job {

struct Outline {
  Settings settings;
  std::uint64_t recipe_key = 0;  ///< Equal keys, equal matrices.
  std::vector<matrix::OutputRule> rules;
  Index row_bytes = 0;
  Index pixels = 0;  ///< Of the largest detector.
  Index plan_bytes = 0;
  Index reader_bytes = 0;
  Index rows = 0;
  Index frames = 0;          ///< Of all detectors.
  bool sums_frames = false;  ///< A row is made of several frames.
  Index batch_rows = 0;      ///< The rows whose frames fill one batch of the kernel.
  Index open_rows = 0;       ///< The most that a rank works on at once.
  Index round_rows = 0;      ///< The most that a rank buffers for a collective write; else 0.

  void fields(auto& visit) {
    visit(settings, recipe_key, rules, row_bytes, pixels, plan_bytes, reader_bytes, rows, frames, sums_frames,
          batch_rows, open_rows, round_rows);
  }
};

}  // namespace ringfold::job
