// A job's inputs while they grow: which of its rows can be made. Lives on the root.
#pragma once

#include "io/frames/growing/growing_stack.hpp"
#include "job/integrate/job.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::job {

class Arrivals {
 public:
  /// Opens nothing. Throws Refused for options that need the whole input first.
  explicit Arrivals(const Integration& job);

  /// Of all detectors together. See GrowingStack::poll().
  const io::Growth& poll(Notices& notices, bool is_last_look = false);
  const io::Growth& growth() const { return growth_; }

  /// The whole rows within the extent. Some may still lack frames.
  Index rows() const;
  bool is_ready(Index row) const;
  /// How many of the first frames of the input the job uses, in all detectors.
  Index frames_used(Index frames) const { return selected_among(frames).size() * std::ssize(stacks_); }

  /// With these rows. Only once, and no poll may come after the inputs are gone.
  Inputs take_inputs(Notices& notices);
  /// Brings the inputs that were taken up to date.
  void extend(Inputs& inputs, Notices& notices);
  /// Opens the inputs as any job does, but leaves out all after the frames that are ready.
  Inputs final_inputs(Notices& notices) const;

 private:
  io::Selection selected_among(Index frames) const;

  Input input_;
  bool multi_geometry_;
  bool skip_bad_frames_;
  std::vector<io::GrowingStack> stacks_;
  io::Growth growth_;
  io::Selection selected_;  ///< Within the extent.
  Index selected_extent_ = 0;
};

}  // namespace ringfold::job
