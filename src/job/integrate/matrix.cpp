#include "job/integrate/matrix.hpp"

#include <algorithm>

#include "job/team/stop.hpp"

namespace ringfold::job {

Matrix::Matrix(Team& team, std::uint64_t key, const config::ResolvedSetup* resolved,
               std::span<const double> known_extents)
    : key_(key) {
  if (team.is_root()) resolved_ = *resolved;
  team.broadcast(resolved_);
  team.together([this] { builder_ = std::make_unique<matrix::Builder>(resolved_.plan); });
  for (Index detector = 0; detector < std::ssize(resolved_.plan.detectors); ++detector) {
    detectors_.push_back({builder_->pixel_count(detector), {}, resolved_.invalid[detector]});
    for (Index slab = 0; slab < builder_->slab_count(detector); ++slab)
      addresses_.push_back({detector, slab});
  }
  std::vector<double> extents(known_extents.begin(), known_extents.end());
  if (extents.empty()) extents = builder_->needs_extents() ? measure_extents(team) : builder_->no_extents();
  team.together([&] { builder_->fix_axes(extents); });
  for (Index output = 0; output < std::ssize(resolved_.rules); ++output)
    axes_.push_back(builder_->axes(output));
}

std::vector<double> Matrix::measure_extents(Team& team) {
  auto extents = builder_->no_extents();
  team.together([&] {
    for (std::size_t next = team.rank(); next < addresses_.size(); next += team.size()) {
      throw_if_stop_requested();
      builder_->measure(addresses_[next].detector, addresses_[next].slab, extents);
    }
  });
  for (const auto& theirs : team.gather(extents)) {
    std::transform(extents.begin(), extents.end(), theirs.begin(), extents.begin(),
                   [](double a, double b) { return std::min(a, b); });
  }
  team.broadcast(extents);
  return extents;
}

void Matrix::build(Team& team, Index room) {
  std::vector<steps::CorrelationSums> sums(resolved_.rules.size());
  const auto pack = [&](Index number) {
    const SlabAddress& address = addresses_[number];
    const matrix::Slab slab = builder_->build(address.detector, address.slab);
    for (std::size_t output = 0; output < sums.size(); ++output) {
      const matrix::OutputRule& rule = resolved_.rules[output];
      if (rule.error_model != ErrorModel::none) sums[output].add(slab.outputs[output], rule.shape);
    }
    return kernel::pack_slab(slab, resolved_.rules);
  };
  slabs_ = team.share(std::ssize(addresses_), pack, room);
  for (std::size_t number = 0; number < addresses_.size(); ++number)
    detectors_[addresses_[number].detector].slabs.push_back(slabs_.blocks[number]);
  for (const ByteView slab : slabs_.blocks) bytes_ += std::ssize(slab);
  share_correlations(team, std::move(sums));
  builder_.reset();
  resolved_.plan = {};
}

void Matrix::share_correlations(Team& team, std::vector<steps::CorrelationSums> sums) {
  correlations_.resize(sums.size());
  for (std::size_t output = 0; output < sums.size(); ++output) {
    const matrix::OutputRule& rule = resolved_.rules[output];
    if (rule.error_model == ErrorModel::none) continue;
    steps::CorrelationSums& own = sums[output];
    team.add_up([&] { return to_wire(own); },
                [&](ByteView other) { own.add(from_wire<steps::CorrelationSums>(other)); });
    correlations_[output] = team.from_root([&] { return own.finish(rule.shape, std::ssize(addresses_)); });
  }
}

void Matrix::release() {
  engine_.reset();
  std::exchange(slabs_, {}).release();
}

kernel::Engine& Matrix::engine(bool sums_frames, Index robust_bytes) {
  if (!engine_ || engine_settings_ != std::pair(sums_frames, robust_bytes)) {
    engine_.reset();
    engine_ = std::make_unique<kernel::Engine>(make_engine(sums_frames, robust_bytes));
    engine_settings_ = {sums_frames, robust_bytes};
  }
  return *engine_;
}

}  // namespace ringfold::job
