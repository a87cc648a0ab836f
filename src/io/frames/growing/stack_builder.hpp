// Adds frames to a Stack as they arrive.
#pragma once

#include "io/frames/growing/growing_file.hpp"
#include "io/frames/growing/growing_values.hpp"
#include "io/frames/state.hpp"

namespace ringfold::io {

class StackBuilder {
 public:
  /// Takes from an ordinary stack of the first file all that holds for every frame, and none of its frames.
  explicit StackBuilder(Stack first);

  Stack take_stack() { return std::move(*std::exchange(stack_, std::nullopt)); }
  Stack::State& state() { return *state_; }

  /// The file's frames begin at `offset`. Throws Failed where they have another shape.
  void add(const GrowingFile& file, Index offset, std::span<const Arrival> arrivals);

  const std::vector<InputShare>& inputs() const { return inputs_; }
  bool is_whole(Index frame) const { return frame < std::ssize(whole_) && whole_[frame]; }
  Index frames() const { return std::ssize(whole_); }
  Index leading() const { return leading_; }
  Index whole_count() const { return whole_count_; }

 private:
  Index number_of(const SourceFile& file);
  void fill_gap(Index first, const Segment& segment, Index file);

  std::optional<Stack> stack_;
  Stack::State* state_;
  std::map<std::string, Index> file_numbers_;
  std::vector<InputShare> inputs_;
  std::vector<bool> whole_;
  Index leading_ = 0;
  Index whole_count_ = 0;
};

}  // namespace ringfold::io
