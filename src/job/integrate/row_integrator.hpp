#pragma once

#include "job/integrate/prepare.hpp"
#include "job/pass/resumable.hpp"

namespace ringfold::job {

/// The consumer of `integrate`.
class RowIntegrator final : public RowConsumer {
 public:
  explicit RowIntegrator(const PreparedJob& job)
      : RowConsumer(job.outline.row_bytes),
        matrix_(*job.matrix),
        engine_(job.matrix->engine(job.outline.sums_frames, job.outline.robust_bytes)),
        steps_(job.steps) {}

  void open_rows(std::span<const Index> numbers) override {
    RowConsumer::open_rows(numbers);
    engine_.begin(steps_.plain_part(rows()));
  }
  void add(Index detector, std::span<Frame> frames, std::span<const kernel::FrameUse> uses,
           const Heartbeat& heartbeat) override {
    if (!matrix_.is_for_each_placement()) return engine_.integrate(detector, frames, uses, heartbeat);
    for (std::size_t first = 0, count = 0; first < frames.size(); first += count) {
      const geometry::Placement& placement = *uses[first].placement;
      for (count = 1; first + count < frames.size() && *uses[first + count].placement == placement;) ++count;
      matrix_.move_to(detector, placement, heartbeat);
      engine_.integrate(detector, frames.subspan(first, count), uses.subspan(first, count), heartbeat);
    }
  }
  Sums take_sums(Index place) override { return engine_.take_sums(place); }
  void put_sums(Index place, Sums&& sums) override { engine_.put_sums(place, std::move(sums)); }
  void close_rows() override {
    engine_.finish();
    steps_.apply(rows());
  }

 private:
  Matrix& matrix_;
  kernel::Engine& engine_;
  analysis::Steps steps_;
};

}  // namespace ringfold::job
