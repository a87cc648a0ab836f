// The one pass over a stack, under every command that goes through frames. A source gives the frames of some
// rows, and a consumer takes them. The pass owns their order, reading ahead, bad frames, progress and
// timings.
#pragma once

#include "compute/geometry/placement.hpp"
#include "compute/kernel/engine.hpp"
#include "io/chunks/reader.hpp"
#include "job/farm/farm.hpp"
#include "job/pass/report.hpp"
#include "job/pass/row_blocks.hpp"

namespace ringfold::job {

/// What a rank needs to know to make some rows.
struct RowTask {
  /// One detector's frames, row by row.
  struct Part {
    Bytes frames;               ///< For Source::announce().
    std::vector<Index> row_of;  ///< For each frame, a place in `rows`.
    std::vector<double> monitor{};
    std::vector<geometry::Placement> placements{};
    std::optional<Interval> monitor_range{};
    /// For each frame, a hash of how it is used; empty where the rows get no content.
    std::vector<std::uint64_t> uses{};

    void fields(auto& visit) { visit(frames, row_of, monitor, placements, monitor_range, uses); }
  };
  std::vector<Index> rows;
  std::vector<Part> parts{};
  RowBlocks cut{};
  /// The task may begin within its first row, and end within its last. These count the frames of that row.
  Index first_begin = 0;
  Index last_end = 1;

  /// Of the task's frames in `rows[slot]`, among a detector's selected frames.
  Range places_of(Index slot) const {
    const Range row = cut.places_of(rows[slot]);
    return {row.begin + (slot == 0 ? first_begin : 0),
            slot + 1 == std::ssize(rows) ? std::min(row.begin + last_end, row.end) : row.end};
  }
  void fields(auto& visit) { visit(rows, parts, cut, first_begin, last_end); }
};

class Source {
 public:
  virtual ~Source() = default;

  // On the root.
  /// Before the first task: so many ranks are about to go through so many frames.
  virtual void expect(int /*ranks*/, Index /*frames*/) {}
  /// Fills in the parts for the task's rows.
  virtual void describe(RowTask& task) = 0;
  virtual Index frames_in(Index /*row*/) const { return 1; }
  virtual std::string name_frame(Index /*detector*/, Index frame) const {
    return fmt::format("frame {}", frame);
  }

  // On every rank.
  /// Queues a part. This comes early, so that reading can overlap computing.
  virtual void announce(ByteView frames) = 0;
  /// The oldest part's next frames. An empty batch ends each part.
  virtual io::Batch next() = 0;
  /// Of a frame of the batch that was just consumed, for a part that has `uses`.
  virtual std::uint64_t content(Index /*frame_in_batch*/) { return 0; }
  /// After a batch was consumed, and before its rows count. Throws if its frames cannot be trusted.
  virtual void confirm(const io::Batch& /*batch*/) {}
  virtual void close() {}
};

/// Every rank has one. Rows are opened a batch at a time.
///
/// Where a row has several frames, each block of a batch is opened as a row, and is never closed: the pass
/// takes its sums. Once those of a row are added up, some rank opens the row, puts them in and closes it.
class Consumer {
 public:
  virtual ~Consumer() = default;

  virtual void open_rows(std::span<const Index> /*rows*/) {}
  /// A use's row is a place among the open ones. A frame that fails here gets its `error` set.
  virtual void add(Index detector, std::span<Frame> frames, std::span<const kernel::FrameUse> uses,
                   const Heartbeat& heartbeat) = 0;
  virtual Sums take_sums(Index /*place*/) { return {}; }
  virtual void put_sums(Index /*place*/, Sums&& /*sums*/) {}
  virtual void close_rows() {}
  /// Takes the rows that were closed. One that is `pending` has a bad frame which stops the run: leave it
  /// out.
  virtual void store(std::span<const results::RowLabel> /*labels*/) {}

  /// What the root's collect() gets for the task that has just ended, once.
  virtual Bytes task_result() { return {}; }
  virtual void collect(std::span<const Index> /*rows*/, ByteView /*result*/) {}
  /// As in Farm.
  virtual void write_round() {}
  virtual void finish() {}
};

/// Rows in the order in which they are best made. No task begins within a group.
struct RowOrder {
  std::vector<Index> rows;
  std::vector<bool> group_starts;
  RowBlocks cut{};
  Index chunk_frames = 1;  ///< About how many frames of a row share their chunks.
};

/// Only the root's counts.
struct PassPlan {
  RowOrder order;
  Work work{.batch = kernel::batch_frames};  ///< In rows. The pass fills in `todo` and `group_end`.
  bool skip_bad_frames = false;
  bool resumable = false;
  Index sums_bytes = 0;  ///< Of one block.
};

/// Collective. On the root, adds what was done to the report, and returns the rows that were skipped.
std::vector<results::RowLabel> run_pass(Team& team, Source& source, Consumer& consumer, const PassPlan& plan,
                                        const Observer& observer, Report& report);

/// The rule for a frame's monitor.
bool is_usable_monitor(double value, const std::optional<Interval>& range = {});
/// Of one that is not usable: "0", or "12, outside --monitor-range".
std::string bad_monitor_text(double value);

}  // namespace ringfold::job
