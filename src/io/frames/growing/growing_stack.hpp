// A stack whose files are still being written. It is polled, and gains the frames that have become whole.
// docs/following.md has the rules for each kind of writer.
#pragma once

#include "io/frames/growing/growing_values.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::io {

/// How a growing stack stands.
struct Growth {
  Index ready = 0;   ///< All frames before this are whole, and have the values that their rows need.
  Index extent = 0;  ///< No frame from this on is ready. Some before it may not be whole yet.
  Index whole = 0;
  std::optional<Index> count;  ///< How many frames there will be, if that is known.
  bool has_ended = false;      ///< They are all ready.
  bool lacks_frames = false;   ///< Frames or files that follow a missing one have come, or are declared.
  bool is_rearranged = false;  ///< Frames have got other numbers, so this stack is of no more use.
  Index activity = 0;          ///< Changes whenever something arrives, even part of a file.
  std::string obstacle;        ///< What is being waited for; may be empty.
};

class GrowingStack {
 public:
  /// `expected` takes the place of the count that the files give. No frame from `most` on is waited for.
  GrowingStack(const std::vector<std::string>& specs, const ReadOptions& options,
               const std::vector<WantedValues>& values, std::optional<Index> expected,
               std::optional<Index> most);
  GrowingStack(GrowingStack&&) noexcept;
  GrowingStack& operator=(GrowingStack&&) noexcept;
  ~GrowingStack();

  /// Costs the same however many frames have come. At the last look, what was only held back in case more
  /// would come is taken too. Throws Failed where a file has shrunk or is gone, and Refused for what cannot
  /// be followed.
  Growth poll(Notices& notices, bool is_last_look = false);

  bool is_whole(Index frame) const;
  /// Once a frame is whole, and only once. Later polls go on adding to it, so it must outlast them.
  Stack take_stack();
  /// Chooses among the frames of that stack before its extent, and gives it their values.
  void select(const Selection& selected);
  /// The inputs that have given frames, for a stack that leaves out files which are not whole.
  std::vector<std::string> taken_inputs() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ringfold::io
