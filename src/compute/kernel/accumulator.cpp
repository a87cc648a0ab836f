#include "compute/kernel/accumulator.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ringfold::kernel {
namespace {

/// Calls run(entries, slot_bin) for each part of the tile that lies between two folds, and fold(slot_bin)
/// for each fold that falls due. `next_fold` carries over from tile to tile.
template <class Run, class FoldSlots>
void for_each_run(const LinearColumns& slab, Index tile, std::size_t& next_fold, Run run, FoldSlots fold) {
  if (tile == 0) next_fold = 0;
  std::uint32_t at = tile == 0 ? 0 : slab.tile_end[tile - 1];
  while (at < slab.tile_end[tile]) {
    const Fold due = slab.folds[next_fold];
    const std::uint32_t first_slot = next_fold == 0 ? 0 : slab.folds[next_fold - 1].slot_end;
    const auto slot_bin = slab.slot_bin.subspan(first_slot, due.slot_end - first_slot);
    const std::uint32_t end = std::min(slab.tile_end[tile], due.entry_end);
    run(slab.entries.subspan(at, end - at), slot_bin.data());
    at = end;
    if (at == due.entry_end) {
      fold(slot_bin);
      ++next_fold;
    }
  }
}

}  // namespace

Accumulator::Accumulator(const matrix::OutputRule& rule, std::vector<LinearColumns> slabs)
    : model_(rule.error_model),
      variance_floor_(rule.poisson_floor ? 1 : 0),
      slabs_(std::move(slabs)),
      fixed_(rule.bins()),
      loss_record_(rule.bins(), -1) {
  for (const LinearColumns& slab : slabs_) take_fixed_sums(slab);
}

inline Accumulator::FixedSums Accumulator::fixed_share(const LinearColumns& slab, Index at,
                                                       double weight) const {
  const double share = weight * slab.normalization[at];
  const double variance = model_ == ErrorModel::variance ? slab.variance[at] : variance_floor_;
  return {1,
          weight,
          share,
          weight * weight * variance,
          share * share,
          slab.has_faint_dark ? weight * slab.dark[at] : 0};
}

void Accumulator::take_fixed_sums(const LinearColumns& slab) {
  // As in a batch, entries add up in slots first: that way no entry has to look up its bin.
  std::vector<FixedSums> slots(std::min(std::ssize(slab.slot_bin), max_slots));
  const auto fold = [&](std::span<const std::uint32_t> slot_bin) {
    for (std::size_t slot = 0; slot < slot_bin.size(); ++slot) {
      for (int i = 0; i < fixed_sums; ++i) fixed_[slot_bin[slot]][i] += std::exchange(slots[slot][i], 0);
    }
  };
  const bool is_plain = model_ == ErrorModel::none && !slab.has_faint_dark;
  for (Index tile = 0; tile < std::ssize(slab.tile_end); ++tile) {
    const auto add = [&](std::span<const Entry> run, auto sums) {
      for (Index at = 0; at < tile_pixels; at += 16)
        codec::prefetch_after(&slab.normalization[tile * tile_pixels + at], 4 * tile_pixels);
      for (const Entry& entry : run) {
        const FixedSums share =
            fixed_share(slab, tile * tile_pixels + entry.position / Entry::scale, entry.weight);
        for (int i = 0; i < sums; ++i) slots[entry.slot / Entry::scale][i] += share[i];
      }
    };
    for_each_run(
        slab, tile, next_fold_,
        [&](std::span<const Entry> run, const std::uint32_t* /*slot_bin*/) {
          is_plain ? add(run, std::integral_constant<int, spread>())
                   : add(run, std::integral_constant<int, fixed_sums>());
        },
        fold);
  }
}

void Accumulator::begin_batch(Index lane_count) {
  lanes_ = lane_count;
  values_ = counts_photons(model_) ? 2 * lanes_ : lanes_;
  functions_ = walk_functions(lanes_);
  losses_.clear();
  // All of these are 0 between batches, so they serve for any number of lanes.
  const auto grow = [](auto& sums, Index size) { sums.resize(std::max(std::ssize(sums), size)); };
  grow(slots_, max_slots * values_);
  grow(totals_, std::ssize(fixed_) * values_);
  if (model_ == ErrorModel::azimuthal) grow(moments_, std::ssize(fixed_) * 2 * lanes_);
}

void Accumulator::add(Index tile_index, const Tile& tile) {
  const LinearColumns& slab = slabs_[tile_index / slab_tiles];
  const Index in_slab = tile_index % slab_tiles;
  const float* dark = slab.dark.empty() ? nullptr : &slab.dark[in_slab * tile_pixels];
  for_each_run(
      slab, in_slab, next_fold_,
      [&](std::span<const Entry> run, const std::uint32_t* slot_bin) {
        add_run(slab, in_slab * tile_pixels, {tile, run, dark}, slot_bin);
      },
      [&](std::span<const std::uint32_t> slot_bin) {
        functions_.fold(slots_.data(), slot_bin, values_, totals_.data());
      });
}

void Accumulator::add_run(const LinearColumns& slab, Index first_position, const Walk& walk,
                          const std::uint32_t* slot_bin) {
  Walk needed{walk.tile, walk.entries, slab.has_faint_dark ? nullptr : walk.dark};
  // Adding zero changes nothing, so leaving out the unlit pixels gives the same bits.
  if (needed.dark == nullptr) needed.entries = lit_entries(slab, first_position / tile_pixels, walk);
  if (counts_photons(model_)) {
    functions_.add_signal_and_variance(needed, variance_floor_, slots_.data());
  } else {
    functions_.add_signal(needed, slots_.data());
  }
  if (model_ == ErrorModel::azimuthal) {
    functions_.add_moments(walk.dark == nullptr ? needed : walk, slot_bin,
                           &slab.normalization[first_position], moments_.data());
  }
  if (walk.tile.invalid == nullptr) return;
  for (const Entry& entry : walk.entries) {
    const Index position = entry.position / Entry::scale;
    if (walk.tile.invalid[position] == 0) continue;
    functions_.add_where_invalid(static_cast<const float*>(walk.tile.values) + position * lanes_,
                                 fixed_share(slab, first_position + position, entry.weight),
                                 losses_of(slot_bin[entry.slot / Entry::scale]));
  }
}

std::span<const Entry> Accumulator::lit_entries(const LinearColumns& slab, Index tile, const Walk& walk) {
  constexpr Index step = 4;  // Most pixels have no more entries, so one copy of fixed size does.
  const std::size_t in_tile = slab.tile_end[tile] - (tile == 0 ? 0 : slab.tile_end[tile - 1]);
  if (!walk.tile.lit || walk.entries.size() != in_tile || in_tile > 0xFFFF) return walk.entries;
  if (lit_entries_.size() < in_tile + step) lit_entries_.resize(in_tile + step);
  const std::uint16_t* start = &slab.column_start[tile * (tile_pixels + 1)];
  // The next tile is likely to be nearly empty too.
  for (Index at = 0; at < tile_pixels; at += 32) codec::prefetch_after(start + at, 2 * tile_pixels);
  Entry* to = lit_entries_.data();
  for (const std::uint16_t position : *walk.tile.lit) {
    const Index count = start[position + 1] - start[position];
    Index done = 0;
    do {  // May read past the entries, into the slab's next arrays.
      std::memcpy(to + done, walk.entries.data() + start[position] + done, step * sizeof(Entry));
      done += step;
    } while (done < count);
    to += count;
  }
  return {lit_entries_.data(), to};
}

double* Accumulator::losses_of(Index bin) {
  const Index record_size = fixed_sums * lanes_;
  if (loss_record_[bin] < 0) {
    loss_record_[bin] = static_cast<std::int32_t>(std::ssize(losses_) / record_size);
    losses_.resize(losses_.size() + record_size);
  }
  return &losses_[loss_record_[bin] * record_size];
}

Accumulator::FixedSums Accumulator::kept_sums(Index bin, Index lane) const {
  FixedSums kept = fixed_[bin];
  if (loss_record_[bin] < 0) return kept;
  const double* lost = &losses_[loss_record_[bin] * Index{fixed_sums} * lanes_ + lane];
  for (int k = 0; k < fixed_sums; ++k) kept[k] -= lost[k * lanes_];
  for (const Fixed sum : {spread, squares}) kept[sum] = std::max(kept[sum], 0.0);
  // Entries are counted exactly, so an emptied bin keeps no rounding residue.
  return kept[entries] == 0 ? FixedSums{} : kept;
}

void Accumulator::read(Range bins, Index lanes_in_use, BinRun& sums,
                       const std::function<void(Index)>& use) const {
  const Index size = bins.size();
  std::array<double, BinRun::most_bins> dark;
  std::array<double, BinRun::most_bins> least_variance;
  const auto set_fixed = [&](Index i, const FixedSums& kept) {
    sums.normalization[i] = kept[normalization];
    sums.count[i] = kept[count];
    sums.variance[i] = least_variance[i] = kept[spread];
    sums.squares[i] = kept[squares];
    dark[i] = kept[faint_dark];
  };
  std::array<Index, BinRun::most_bins> with_losses;
  Index losing = 0;
  for (Index i = 0; i < size; ++i) {
    set_fixed(i, fixed_[bins.begin + i]);
    if (loss_record_[bins.begin + i] >= 0) with_losses[losing++] = i;
  }
  for (Index lane = 0; lane < lanes_in_use; ++lane) {
    for (const Index i : std::span(with_losses).first(losing)) set_fixed(i, kept_sums(bins.begin + i, lane));
    const Index stride = values_;
    const double* totals = &totals_[bins.begin * stride + lane];
    // Each lane asks for a share of the next bins.
    for (Index at = lane * 8; at < size * stride; at += 8 * lanes_)
      codec::prefetch_after(totals - lane + at, 8 * size * stride);
    for (Index i = 0; i < size; ++i) sums.signal[i] = totals[i * stride] - dark[i];
    if (counts_photons(model_)) {
      for (Index i = 0; i < size; ++i) sums.variance[i] = totals[i * stride + lanes_] + least_variance[i];
    } else if (model_ == ErrorModel::azimuthal) {
      const double* moments = &moments_[bins.begin * 2 * lanes_ + lane];
      for (Index i = 0; i < size; ++i) {
        sums.variance[i] = moments[2 * i * lanes_];
        sums.cross[i] = moments[(2 * i + 1) * lanes_];
      }
    }
    use(lane);
  }
}

void Accumulator::clear(Range bins) {
  std::fill_n(&totals_[bins.begin * values_], bins.size() * values_, 0);
  std::fill_n(&loss_record_[bins.begin], bins.size(), -1);
  if (!moments_.empty()) std::fill_n(&moments_[bins.begin * 2 * lanes_], bins.size() * 2 * lanes_, 0);
}

}  // namespace ringfold::kernel
