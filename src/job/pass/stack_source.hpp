#pragma once

#include <deque>

#include "io/frames/excerpt.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::job {

/// Whether the workers look up their own chunks. That costs each of them a few reads of a file's index, so it
/// is left to the root wherever the root can keep up.
bool workers_list(int ranks, Index frames, Index frame_pixels);

/// Frames from files. Only the root's `inputs` count.
class StackSource final : public Source {
 public:
  StackSource(Inputs& inputs, const io::ReadOptions& options, io::Hashing hashing = io::Hashing::none)
      : inputs_(inputs), hashes_(hashing != io::Hashing::none), reader_(io::make_reader(options)) {
    reader_.set_hashing(hashing);
  }

  void expect(int ranks, Index frames) override;
  void describe(RowTask& task) override;
  Index frames_in(Index row) const override { return inputs_.frames_in({row, row + 1}); }
  std::string name_frame(Index detector, Index frame) const override {
    return inputs_.detectors[detector].stack.name_frame(frame);
  }

  void announce(ByteView frames) override;
  io::Batch next() override;
  std::uint64_t content(Index frame_in_batch) override { return reader_.content(frame_in_batch); }
  /// The places of the frames in a file hold only while it stays as it was when the root opened it.
  void confirm(const io::Batch& batch) override;
  void close() override;

 private:
  struct Listing {
    Bytes frames;
    bool is_excerpt = false;
    std::vector<io::SourceFile> files;
    std::vector<Index> file_of;  ///< For each frame.

    void fields(auto& visit) { visit(frames, is_excerpt, files, file_of); }
  };

  Inputs& inputs_;
  bool hashes_;
  io::Reader reader_;
  io::ExcerptLister lister_{reader_};
  bool workers_list_ = false;
  std::deque<Listing> listings_;
  Index frames_confirmed_ = 0;
};

}  // namespace ringfold::job
