// The input of a command that goes once through every selected frame, and stops at the first bad one.
#pragma once

#include <functional>
#include <optional>

#include "io/frames/stack.hpp"
#include "job/integrate/farm.hpp"

namespace ringfold::convert {

/// The options for reading, and --scan-shape.
std::vector<Option> input_options();

class Input {
 public:
  /// Collective. Refuses an input in which a selected frame is known to be lost.
  Input(const mpi::Communicator& ranks, const Arguments& arguments, const job::Observer& observer);

  const io::StackInfo& info() const { return info_; }
  const io::ReadOptions& options() const { return options_; }
  /// Of the selected frames: two axes or more, or empty.
  const std::vector<Index>& scan_shape() const { return scan_shape_; }
  /// A frame's place among the selected ones.
  Index position_of(Index frame) const { return info_.selected.position_of(frame); }

  /// On the root only.
  io::Stack& stack() { return *stack_; }
  std::vector<std::string> paths() const;

  /// For Farm::prefetch.
  void announce(ByteView task) { reader_.push(task); }
  /// Gives `use` each batch of the oldest task. Throws if a frame has its error set afterwards.
  void read_task(const std::function<void(const io::Batch&)>& use, const job::Pulse& pulse);
  /// Collective. Runs a farm, and puts the name of the file in the error of a bad frame.
  void naming_bad_frames(const mpi::Communicator& ranks, const std::function<void()>& farm);

 private:
  std::unique_ptr<io::Stack> stack_;
  io::StackInfo info_;
  std::vector<Index> scan_shape_;
  io::ReadOptions options_;
  io::Reader reader_;
  std::optional<std::pair<Index, std::string>> bad_frame_;
};

}  // namespace ringfold::convert
