#pragma once

#include <deque>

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

  void announce(ByteView frames) override;
  io::Batch next() override;
  /// The places of the frames in a file hold only while it stays as it was when the root opened it.
  void confirm(const io::Batch& batch) override;
  void close() override { reader_.clear(); }

 private:
  struct Listing {
    Bytes frames;
    std::vector<io::SourceFile> files;
    std::vector<Index> file_of;  ///< For each frame.

    void fields(auto& visit) { visit(frames, files, file_of); }
  };

  Inputs& inputs_;
  io::Reader reader_;
  std::deque<Listing> listings_;
  Index frames_confirmed_ = 0;
};

}  // namespace ringfold::job
