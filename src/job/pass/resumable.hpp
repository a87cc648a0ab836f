// A result made of rows, from the opening of its output to the finished file: what is left to do, the pass
// over it, and the merge. It does not know how the rows come about.
#pragma once

#include "io/results/output.hpp"
#include "job/pass/pass.hpp"

namespace ringfold::job {

/// A consumer whose rows go to a result. It fills `rows()`, and run_resumable() says where they go.
class RowConsumer : public Consumer {
 public:
  explicit RowConsumer(Index row_bytes) : row_bytes_(row_bytes) {}

  std::function<void(std::span<const results::RowLabel>, ByteView rows)> write = [](auto, ByteView) {};
  std::function<void()> on_round = [] {};
  std::function<void()> on_finish = [] {};

  void open_rows(std::span<const Index> rows) override { rows_.resize(rows.size() * row_bytes_); }
  void store(std::span<const results::RowLabel> labels) final;
  void write_round() final { on_round(); }
  void finish() final { on_finish(); }

 protected:
  std::span<std::byte> rows() { return rows_; }

 private:
  Index row_bytes_;
  Bytes rows_;
};

/// Collective work that comes before the pass. A file RUN*.tmp in the target's folder is removed at the end.
using Preparation = std::function<void(const results::Target&, const Observer&)>;

struct ResumableJob {
  // Only the root's count.
  const Output& output;
  const results::Description& description;
  std::function<PassPlan(std::span<const Range> rows_left)> plan;
  // These are made only if there is work to do.
  std::function<std::unique_ptr<Source>()> source;
  std::function<std::unique_ptr<RowConsumer>()> consumer;
  Preparation prepare = [](const results::Target&, const Observer&) {};

  /// Makes the run open-ended, and leaves it unmerged. Collective, and called before each round: on the root
  /// it gives the round's rows, and is first given those that are left. False ends the rounds. It must keep
  /// telling the observer of its progress.
  std::function<bool(std::vector<Range>& rows, const Observer&)> next_round{};
  /// Where the root keeps the output afterwards. One that is already there is opened again, under its lock.
  std::unique_ptr<results::Output>* held = nullptr;
};

results::OpenOptions open_options(const Output& output);

/// Leaves the run resumable, if there is one, and throws.
[[noreturn]] void give_up(results::Output* output, Failure failure);

/// Collective. After an error or a signal, the run is left so that it can be resumed.
void run_resumable(Team& team, const ResumableJob& job, const Observer& observer, Report& report);

}  // namespace ringfold::job
