// Any rank's end of the pass. Private to the pass.
#pragma once

#include <deque>

#include "job/pass/pass.hpp"

namespace ringfold::job {

struct BadFrame {
  Index detector = 0;
  Index frame = 0;
  results::RowLabel label;
  std::string cause;

  void fields(auto& visit) { visit(detector, frame, label.row, label.status, cause); }
};

/// What the pass itself learns from a task.
struct TaskOutcome {
  std::vector<BadFrame> bad_frames;
  std::vector<BlockSum> sums;  ///< Of the rows that other tasks share.

  void fields(auto& visit) { visit(bad_frames, sums); }
};

struct RankTimes {
  double read = 0;  ///< Only what comes before the consumer: frames that it streams are read as it goes.
  double integrate = 0;
  double write = 0;

  void fields(auto& visit) { visit(read, integrate, write); }
};

void timed(double& seconds, const std::function<void()>& step);

class RowMaker {
 public:
  RowMaker(Source& source, Consumer& consumer, bool skip_bad_frames)
      : source_(source), consumer_(consumer), skip_(skip_bad_frames) {}

  RankTimes times;

  void announce(ByteView task);
  /// Does the oldest announced task.
  TaskOutcome perform(const Heartbeat& heartbeat);

  /// For the root, which makes the rows that tasks share. It may be called from a heartbeat.
  void add_shared(std::vector<BlockSum> sums);
  /// Stores the rows whose sums are whole. No rows may be open.
  void make_whole_rows();

 private:
  /// A batch, and where it lies in its task.
  struct Step {
    const RowTask& task;
    Index detector = 0;
    io::Batch batch{};
    Index first_frame = 0;
  };

  void make_rows(const Step& step, const Heartbeat& heartbeat);
  void make_blocks(const Step& step, const Heartbeat& heartbeat);
  void open_rows();
  void add(const Step& step, const Heartbeat& heartbeat);
  void close_rows();

  Source& source_;
  Consumer& consumer_;
  bool skip_;
  std::deque<RowTask> tasks_;
  std::vector<BadFrame> bad_frames_;

  // The open rows.
  std::vector<results::RowLabel> labels_;
  std::vector<Index> rows_;
  std::vector<kernel::FrameUse> uses_;
  bool in_batch_ = false;

  // Rows of several frames.
  Range places_left_;              ///< Of the task's frames in the present row.
  std::optional<BlockSum> begun_;  ///< A block that the next batch goes on with.
  BlockAdder own_;
  BlockAdder shared_;
  std::vector<BlockSum> whole_;
};

}  // namespace ringfold::job
