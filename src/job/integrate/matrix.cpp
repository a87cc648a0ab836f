#include "job/integrate/matrix.hpp"

#include <algorithm>

#include "mpi/signals.hpp"

namespace ringfold::job {

Matrix::Matrix(const mpi::Communicator& ranks, std::uint64_t key, const config::Recipe* recipe) : key_(key) {
  if (ranks.is_root()) recipe_ = *recipe;
  ranks.broadcast(recipe_);
  ranks.together([this] { builder_ = std::make_unique<matrix::Builder>(recipe_.plan); });
  for (Index detector = 0; detector < std::ssize(recipe_.plan.detectors); ++detector) {
    detectors_.push_back({builder_->pixel_count(detector), {}, recipe_.invalid[detector]});
    for (Index slab = 0; slab < builder_->slab_count(detector); ++slab)
      addresses_.push_back({detector, slab});
  }
  const auto extents = builder_->needs_extents() ? measure_extents(ranks) : builder_->no_extents();
  ranks.together([&] { builder_->fix_axes(extents); });
  for (Index output = 0; output < std::ssize(recipe_.rules); ++output)
    axes_.push_back(builder_->axes(output));
}

std::vector<double> Matrix::measure_extents(const mpi::Communicator& ranks) {
  auto extents = builder_->no_extents();
  ranks.together([&] {
    for (std::size_t next = ranks.rank(); next < addresses_.size(); next += ranks.size()) {
      mpi::throw_if_stop_requested();
      builder_->measure(addresses_[next].detector, addresses_[next].slab, extents);
    }
  });
  for (const auto& theirs : ranks.gather(extents)) {
    std::transform(extents.begin(), extents.end(), theirs.begin(), extents.begin(),
                   [](double a, double b) { return std::min(a, b); });
  }
  ranks.broadcast(extents);
  return extents;
}

void Matrix::build(const mpi::Communicator& ranks, Index room) {
  const auto pack = [this](Index number) {
    const SlabAddress& address = addresses_[number];
    return kernel::pack_slab(builder_->build(address.detector, address.slab), recipe_.rules);
  };
  slabs_ = mpi::SharedBlocks(ranks, std::ssize(addresses_), pack, room);
  for (std::size_t number = 0; number < addresses_.size(); ++number) {
    detectors_[addresses_[number].detector].slabs.push_back(slabs_.blocks()[number]);
  }
  builder_.reset();
  recipe_.plan = {};
}

void Matrix::release() {
  engine_.reset();
  slabs_.release();
}

kernel::Engine& Matrix::engine(bool sums_frames) {
  if (!engine_ || engine_sums_frames_ != sums_frames) {
    engine_.reset();
    engine_ = std::make_unique<kernel::Engine>(recipe_.rules, detectors_, sums_frames);
    engine_sums_frames_ = sums_frames;
  }
  return *engine_;
}

}  // namespace ringfold::job
