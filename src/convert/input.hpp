// The input of a command that goes once through every selected frame, and stops at the first bad one.
#pragma once

#include <functional>
#include <optional>

#include "run/farm.hpp"
#include "source/source.hpp"

namespace ringfold::convert {

/// The options for reading, and --scan-shape.
std::vector<Option> input_options();

class Input {
 public:
  /// Collective. Refuses an input in which a selected frame is known to be lost.
  Input(const comm::Communicator& ranks, const Arguments& arguments, const run::Observer& observer);

  const source::StackInfo& info() const { return info_; }
  const stack::ReadOptions& options() const { return options_; }
  /// Of the selected frames: two axes or more, or empty.
  const std::vector<Index>& scan_shape() const { return scan_shape_; }
  /// A frame's place among the selected ones.
  Index position_of(Index frame) const { return (frame - info_.selected.first) / info_.selected.step; }

  /// On the root only.
  source::Stack& stack() { return *stack_; }
  std::vector<std::string> paths() const;

  /// For Farm::prefetch.
  void announce(ByteView task) { reader_.push(task); }
  /// Gives `use` each batch of the oldest task. Throws if a frame has its error set afterwards.
  void read_task(const std::function<void(const stack::Batch&)>& use, const run::Pulse& pulse);
  /// Collective. Runs a farm, and puts the name of the file in the error of a bad frame.
  void naming_bad_frames(const comm::Communicator& ranks, const std::function<void()>& farm);

 private:
  std::unique_ptr<source::Stack> stack_;
  source::StackInfo info_;
  std::vector<Index> scan_shape_;
  stack::ReadOptions options_;
  stack::Reader reader_;
  std::optional<std::pair<Index, std::string>> bad_frame_;
};

}  // namespace ringfold::convert
