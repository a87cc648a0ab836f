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
  is_for_each_placement_ = needs_matrix_for_each(resolved_.plan, resolved_.rules);
  extents_.assign(known_extents.begin(), known_extents.end());
  if (extents_.empty()) extents_ = builder_->needs_extents() ? measure_extents(team) : builder_->no_extents();
  team.together([&] { builder_->fix_axes(extents_); });
  for (Index output = 0; output < std::ssize(resolved_.rules); ++output)
    axes_.push_back(builder_->axes(output));
}

std::unique_ptr<matrix::Builder> Matrix::builder_at(const geometry::Placement& placement) {
  for (matrix::DetectorPlan& detector : resolved_.plan.detectors) place(placement, detector.geometry);
  return std::make_unique<matrix::Builder>(resolved_.plan);
}

std::vector<double> Matrix::measure_extents(Team& team) {
  auto extents = builder_->no_extents();
  const std::vector<geometry::Placement>& spanned = resolved_.plan.movement.spanned;
  team.together([&] {
    const std::size_t slabs = addresses_.size();
    std::size_t current = spanned.size();
    for (std::size_t next = team.rank(); next < std::max<std::size_t>(spanned.size(), 1) * slabs;
         next += team.size()) {
      throw_if_stop_requested();
      if (std::exchange(current, next / slabs) != next / slabs) builder_ = builder_at(spanned[current]);
      builder_->measure(addresses_[next % slabs].detector, addresses_[next % slabs].slab, extents);
    }
    if (!spanned.empty()) builder_ = builder_at(spanned.front());
  });
  for (const auto& theirs : team.gather(extents)) {
    std::transform(extents.begin(), extents.end(), theirs.begin(), extents.begin(),
                   [](double a, double b) { return std::min(a, b); });
  }
  team.broadcast(extents);
  return extents;
}

void Matrix::group_pixels() {
  builder_ = builder_at({.wavelength_m = matrix::Regrouping::wavelength_m});
  builder_->fix_axes(extents_);
  for (Index detector = 0; detector < std::ssize(detectors_); ++detector) {
    auto& regroupings = detectors_[detector].regroupings;
    regroupings.resize(resolved_.rules.size());
    for (Index output = 0; output < std::ssize(regroupings); ++output) {
      throw_if_stop_requested();
      if (depends_on_wavelength(resolved_.plan.outputs[output]))
        regroupings[output] = std::make_shared<matrix::Regrouping>(builder_->group_pixels(detector, output));
    }
  }
}

/// So that bins which are too narrow are refused before anything is written.
void Matrix::try_first_placement(Team& team) {
  Index own = 0;
  team.together([&] {
    for (std::size_t next = team.rank(); next < addresses_.size(); next += team.size()) {
      throw_if_stop_requested();
      const matrix::Slab slab = builder_->build(addresses_[next].detector, addresses_[next].slab);
      own += std::ssize(kernel::pack_slab(slab, resolved_.rules));
    }
  });
  for (const Index theirs : team.gather(own)) bytes_ += theirs;
  correlations_.resize(resolved_.rules.size());
  builder_.reset();
}

void Matrix::move_to(Index detector, const geometry::Placement& placement, const Heartbeat& heartbeat) {
  Placed& placed = placed_.at(detector);
  if (placed.placement == placement) return;
  placed.placement.reset();
  const auto builder = builder_at(placement);
  builder->fix_axes(extents_);
  kernel::DetectorMatrix matrix = detectors_[detector];
  placed.slabs.resize(builder->slab_count(detector));
  for (Index slab = 0; slab < std::ssize(placed.slabs); ++slab) {
    try {
      placed.slabs[slab] = kernel::pack_slab(builder->build(detector, slab), resolved_.rules);
    } catch (const Refused& error) {
      throw Failed("{}", error.what());  // By now the output has been opened.
    }
    matrix.slabs.emplace_back(placed.slabs[slab]);
    heartbeat();
  }
  engine_->replace(detector, matrix);
  placed.placement = placement;
}

void Matrix::build(Team& team, Index room) {
  if (is_for_each_placement_) return try_first_placement(team);
  if (resolved_.plan.movement.of_wavelength) team.together([this] { group_pixels(); });
  std::vector<steps::CorrelationSums> sums(resolved_.rules.size());
  const auto pack = [&](Index number) {
    const SlabAddress& address = addresses_[number];
    const matrix::Slab slab = builder_->build(address.detector, address.slab);
    for (std::size_t output = 0; output < sums.size(); ++output) {
      if (has_correlation(output)) sums[output].add(slab.outputs[output], resolved_.rules[output].shape);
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

bool Matrix::has_correlation(std::size_t output) const {
  const auto& regroupings = detectors_.front().regroupings;
  return resolved_.rules[output].error_model != ErrorModel::none &&
         (regroupings.empty() || !regroupings[output]);
}

void Matrix::share_correlations(Team& team, std::vector<steps::CorrelationSums> sums) {
  correlations_.resize(sums.size());
  for (std::size_t output = 0; output < sums.size(); ++output) {
    const matrix::OutputRule& rule = resolved_.rules[output];
    if (!has_correlation(output)) continue;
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
    placed_.assign(detectors_.size(), {});
    engine_ = std::make_unique<kernel::Engine>(make_engine(sums_frames, robust_bytes));
    engine_settings_ = {sums_frames, robust_bytes};
  }
  return *engine_;
}

}  // namespace ringfold::job
