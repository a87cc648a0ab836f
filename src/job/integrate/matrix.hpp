// A job's matrices, built by all its ranks together.
#pragma once

#include <memory>

#include "compute/kernel/engine.hpp"
#include "compute/matrix/builder.hpp"
#include "compute/steps/correlation.hpp"
#include "io/config/resolve.hpp"
#include "job/team/team.hpp"

namespace ringfold::job {

class Matrix {
 public:
  /// Collective; only the root's `resolved` counts. Finds the axes, which is quick beside build().
  /// The pixels' extents are measured unless all ranks know them already.
  Matrix(Team& team, std::uint64_t key, const config::ResolvedSetup* resolved,
         std::span<const double> known_extents = {});
  Matrix(Matrix&&) = delete;  // The builder borrows the plan.

  /// Collective. Throws Refused if the matrix needs more than `room` bytes of this node's memory.
  void build(Team& team, Index room);
  bool built() const { return !builder_; }
  /// Collective over the ranks that built it.
  void release();

  std::uint64_t key() const { return key_; }
  const std::vector<std::vector<matrix::Axis>>& axes() const { return axes_; }
  /// Once it is built, for each output. It is empty for one without errors, or whose pixels move.
  const std::vector<steps::Correlation>& correlations() const { return correlations_; }
  const SharedBlocks& slabs() const { return slabs_; }
  Index bytes() const { return bytes_; }

  kernel::Engine make_engine(bool sums_frames, Index robust_bytes = kernel::default_robust_bytes) const {
    return {resolved_.rules, detectors_, sums_frames, robust_bytes};
  }
  /// This rank's engine, made on first use.
  kernel::Engine& engine(bool sums_frames, Index robust_bytes);

  /// The ranks then share no slabs. Each builds its own, with move_to().
  bool is_for_each_placement() const { return is_for_each_placement_; }
  /// Gives this rank's engine the matrix of a detector at that placement, unless it has it already.
  void move_to(Index detector, const geometry::Placement& placement, const Heartbeat& heartbeat);

 private:
  struct SlabAddress {
    Index detector = 0;
    Index slab = 0;
  };
  struct Placed {
    std::optional<geometry::Placement> placement;
    std::vector<Bytes> slabs;
  };
  /// Moves the plan's detectors there.
  std::unique_ptr<matrix::Builder> builder_at(const geometry::Placement& placement);
  std::vector<double> measure_extents(Team& team);
  void group_pixels();
  void try_first_placement(Team& team);
  bool has_correlation(std::size_t output) const;
  void share_correlations(Team& team, std::vector<steps::CorrelationSums> sums);

  std::uint64_t key_;
  config::ResolvedSetup resolved_;
  std::unique_ptr<matrix::Builder> builder_;
  std::vector<SlabAddress> addresses_;
  std::vector<double> extents_;
  bool is_for_each_placement_ = false;
  std::vector<Placed> placed_;  ///< By detector.
  std::vector<std::vector<matrix::Axis>> axes_;
  std::vector<steps::Correlation> correlations_;
  SharedBlocks slabs_;
  Index bytes_ = 0;
  std::vector<kernel::DetectorMatrix> detectors_;
  std::unique_ptr<kernel::Engine> engine_;
  std::pair<bool, Index> engine_settings_;
};

}  // namespace ringfold::job
