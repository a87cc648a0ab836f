// The two ends of an integration task: the root lists the frames of some rows, and a rank makes the rows.
#pragma once

#include <deque>
#include <functional>

#include "compute/kernel/engine.hpp"
#include "io/results/row_writer.hpp"
#include "job/integrate/farm.hpp"
#include "job/integrate/frame_order.hpp"
#include "job/integrate/inputs.hpp"
#include "job/integrate/outline.hpp"

namespace ringfold::job {

struct RowTask {
  /// One detector's frames, row by row. That order of addition is the same for any task size.
  struct Part {
    Bytes frames;               ///< For the reader.
    std::vector<Index> row_of;  ///< For each frame, a place in `rows`.
    std::vector<double> monitor;

    void fields(auto& visit) { visit(frames, row_of, monitor); }
  };
  std::vector<Index> rows;
  std::vector<Part> parts;

  void fields(auto& visit) { visit(rows, parts); }
};

struct BadFrame {
  Index detector = 0;
  Index frame = 0;
  std::string cause;

  void fields(auto& visit) { visit(detector, frame, cause); }
};

/// The root's end. An item is a row.
class RowLister {
 public:
  RowLister(Inputs& inputs, const Outline& outline, const std::vector<Range>& rows, const Observer& observer);

  Work work() const;
  Bytes describe(Range items);
  /// Throws for a bad frame, unless those are skipped.
  void collect(ByteView result);

  Index frames_of(Range items) const;
  double listing_seconds() const { return listing_seconds_; }

 private:
  Index row_of(Index first_frame) const;

  Inputs& inputs_;
  const Outline& outline_;
  const Observer& observer_;
  FrameOrder order_;  ///< Of each row's first frame.
  Index bad_frames_ = 0;
  double listing_seconds_ = 0;
};

struct RowTimes {
  double read = 0;  ///< Only what comes before the kernel: frames that it streams are read as it goes.
  double integrate = 0;
  double write = 0;

  void fields(auto& visit) { visit(read, integrate, write); }
};

/// Any rank's end.
class RowMaker {
 public:
  using Store = std::function<void(std::span<const results::RowLabel>, ByteView rows)>;

  RowMaker(const Outline& outline, kernel::Engine& engine, Store store);

  void announce(ByteView task);
  /// Does the oldest announced task, and returns the result for RowLister::collect().
  Bytes perform(const Pulse& pulse);

  RowTimes& times() { return times_; }

 private:
  io::Batch next_batch();
  void open_rows(std::span<const Index> rows);
  void add(const RowTask& task, Index detector, const io::Batch& batch, Index first_frame, Index first_row,
           const Pulse& pulse);
  void close_rows();

  const Outline& outline_;
  kernel::Engine& engine_;
  Store store_;
  io::Reader reader_;
  std::deque<RowTask> tasks_;
  Bytes rows_;
  std::vector<results::RowLabel> labels_;
  std::vector<kernel::FrameUse> uses_;
  std::vector<BadFrame> bad_frames_;
  RowTimes times_;
};

}  // namespace ringfold::job
