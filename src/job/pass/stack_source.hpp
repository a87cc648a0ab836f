#pragma once

#include "job/pass/inputs.hpp"

namespace ringfold::job {

/// Frames from files. Only the root's `inputs` count.
class StackSource final : public Source {
 public:
  StackSource(Inputs& inputs, const io::ReadOptions& options)
      : inputs_(inputs), reader_(io::make_reader(options)) {}

  void describe(RowTask& task) override;
  Index frames_in(Index row) const override { return inputs_.frames_in({row, row + 1}); }
  std::string name_frame(Index detector, Index frame) const override {
    return inputs_.detectors[detector].stack.name_frame(frame);
  }

  void announce(ByteView frames) override { reader_.push(frames); }
  io::Batch next() override { return reader_.next(); }
  void close() override { reader_.clear(); }

 private:
  Inputs& inputs_;
  io::Reader reader_;
};

}  // namespace ringfold::job
