#include "job/pass/stack_source.hpp"

namespace ringfold::job {

void StackSource::describe(RowTask& task) {
  for (DetectorInput& detector : inputs_.detectors) {
    RowTask::Part& part = task.parts.emplace_back();
    std::vector<Index> frames;
    for (Index slot = 0; slot < std::ssize(task.rows); ++slot) {
      const Range places = inputs_.places_of({task.rows[slot], task.rows[slot] + 1});
      for (Index place = places.begin; place < places.end; ++place) {
        frames.push_back(detector.selected()[place]);
        part.row_of.push_back(slot);
        if (!detector.monitor.empty()) part.monitor.push_back(detector.monitor[place]);
      }
    }
    part.frames = detector.stack.describe(frames);
  }
}

}  // namespace ringfold::job
