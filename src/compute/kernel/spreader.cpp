#include "compute/kernel/spreader.hpp"

#include <utility>

#include "compute/kernel/tile.hpp"
#include "compute/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/kernel/spreader.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Index step = matrix::Regrouping::step;
constexpr hn::CappedTag<double, step> doubles;
using Doubles = hn::Vec<decltype(doubles)>;
constexpr Index doubles_width = hn::MaxLanes(doubles);

HWY_INLINE Doubles shares_before(const GroupBlock& block, Index at, Doubles edge) {
  Doubles part[3];
  for (int k = 0; k < 3; ++k) {
    const Doubles from = hn::LoadU(doubles, &block.knots[k][at]);
    part[k] = hn::Min(hn::Max(edge, from), hn::LoadU(doubles, &block.knots[k + 1][at])) - from;
  }
  Doubles share = part[0] * part[0] * hn::LoadU(doubles, &block.quadratic[0][at]);
  for (int k = 1; k < 3; ++k) {
    share = share + part[k] * (hn::LoadU(doubles, &block.linear[k - 1][at]) +
                               part[k] * hn::LoadU(doubles, &block.quadratic[k][at]));
  }
  return share;
}

/// Each place in a block has sums of its own, so vectors of any width give the same bits.
template <int count>
HWY_INLINE void spread(std::span<const GroupBlock> blocks, const BinRun& sums, const double* kept,
                       double start, double bin_width, Range bins, BinSums* totals) {
  constexpr std::array members{&BinSums::signal,   &BinSums::normalization, &BinSums::count,
                               &BinSums::variance, &BinSums::cross,         &BinSums::squares};
  const std::array values{sums.signal.data(),   sums.normalization.data(), sums.count.data(),
                          sums.variance.data(), sums.cross.data(),         sums.squares.data()};
  std::array<double, BinRun::most_bins> given{};
  Range open;
  for (Index bin = bins.begin; bin < bins.end; ++bin) {
    const double edge = start + static_cast<double>(bin + 1) * bin_width;
    while (open.end < std::ssize(blocks) && blocks[open.end].low < edge) ++open.end;
    double found[count][step];
    for (Index at = 0; at < step; at += doubles_width) {
      Doubles total[count];
      for (Doubles& one : total) one = hn::Zero(doubles);
      for (Index block = open.begin; block < open.end; ++block) {
        const Index i = block * step + at;
        const Doubles before = shares_before(blocks[block], at, hn::Set(doubles, edge));
        const Doubles share = (before - hn::LoadU(doubles, &given[i])) * hn::LoadU(doubles, kept + i);
        hn::StoreU(before, doubles, &given[i]);
        for (int k = 0; k < count; ++k)
          total[k] = total[k] + (k < 3 ? share : share * share) * hn::LoadU(doubles, values[k] + i);
      }
      for (int k = 0; k < count; ++k) hn::StoreU(total[k], doubles, &found[k][at]);
    }
    for (int k = 0; k < count; ++k)
      totals[bin].*members[k] += (found[k][0] + found[k][2]) + (found[k][1] + found[k][3]);
    while (open.begin < open.end && blocks[open.begin].high <= edge) ++open.begin;
  }
}

}  // namespace

void spread_groups(int count, std::span<const GroupBlock> blocks, const BinRun& sums, const double* kept,
                   double start, double bin_width, Range bins, BinSums* totals) {
  if (count == 3) return spread<3>(blocks, sums, kept, start, bin_width, bins, totals);
  if (count == 4) return spread<4>(blocks, sums, kept, start, bin_width, bins, totals);
  spread<6>(blocks, sums, kept, start, bin_width, bins, totals);
}

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::kernel {
namespace {

constexpr Index block_groups = matrix::Regrouping::step;

/// All that a group or one of its members may touch.
Interval bounds_of(const matrix::GroupFootprint& group) {
  return {std::min(group.knots[0], group.reach.low - group.blur / 2),
          std::max(group.knots[3], group.reach.high + group.blur / 2)};
}

void set_group(const matrix::GroupFootprint& group, Index at, GroupBlock& block) {
  const matrix::Quad& x = group.knots;
  const double area = (group.lean * (x[2] - x[0]) + (1 - group.lean) * (x[3] - x[1])) / 2;
  const matrix::Quad density{0, group.lean / area, (1 - group.lean) / area, 0};
  for (int k = 0; k < 4; ++k) block.knots[k][at] = x[k];
  for (int k = 0; k < 2; ++k) block.linear[k][at] = density[k + 1];
  for (int k = 0; k < 3; ++k)
    block.quadratic[k][at] = x[k + 1] > x[k] ? (density[k + 1] - density[k]) / (2 * (x[k + 1] - x[k])) : 0;
}

double share_before(const GroupBlock& block, Index at, double edge) {
  double share = 0;
  for (int k = 0; k < 3; ++k) {
    const double part = std::clamp(edge, block.knots[k][at], block.knots[k + 1][at]) - block.knots[k][at];
    share += part * ((k == 0 ? 0 : block.linear[k - 1][at]) + part * block.quadratic[k][at]);
  }
  return share;
}

}  // namespace

HWY_EXPORT(spread_groups);

Spreader::Spreader(std::shared_ptr<const matrix::Regrouping> regrouping, ErrorModel model)
    : regrouping_(std::move(regrouping)),
      sums_in_use_(model == ErrorModel::none        ? 3
                   : model == ErrorModel::azimuthal ? 6
                                                    : 4),
      blocks_(groups() / block_groups),
      totals_(lanes * regrouping_->bins.count) {
  Interval seen{HUGE_VAL, -HUGE_VAL};
  for (Index up = 0, down = groups() - 1; up < groups(); ++up, --down) {
    set_group(regrouping_->groups[up], up % block_groups, blocks_[up / block_groups]);
    blocks_[up / block_groups].high = seen.high =
        std::max(seen.high, bounds_of(regrouping_->groups[up]).high);
    blocks_[down / block_groups].low = seen.low =
        std::min(seen.low, bounds_of(regrouping_->groups[down]).low);
  }
}

/// The habits of share_outline() and BoxShares at the ends of the range.
void Spreader::add_across_end(Index group, const BinSums& sums, const Edges& edges, BinSums* totals) const {
  const matrix::GroupFootprint& footprint = regrouping_->groups[group];
  const bool is_box = regrouping_->split != Split::full;
  const auto members_past = [&](double distance) {
    return std::clamp(distance / footprint.blur + 0.5, 0.0, 1.0);
  };
  const double members = members_past(footprint.reach.high - edges[is_box ? -1 : 0]) *
                         members_past(edges[edges.bins] - footprint.reach.low);
  if (members == 0) return;
  const auto before = [&](Index edge) {
    return share_before(blocks_[group / block_groups], group % block_groups, edges[edge]);
  };
  const Index first = edges.bin_at(footprint.knots[0]);
  const Index last = edges.bin_at(footprint.knots[3]);
  const Interval counted = is_box ? Interval{0, 1} : Interval{before(first), before(last + 1)};
  double given = 0;
  for (Index bin = first; bin <= last; ++bin) {
    const double so_far = bin == last ? 1 : (before(bin + 1) - counted.low) / (counted.high - counted.low);
    const double share = so_far - std::exchange(given, so_far);
    totals[bin].signal += members * share * sums.signal;
    totals[bin].normalization += members * share * sums.normalization;
    totals[bin].count += members * share * sums.count;
    totals[bin].variance += members * share * share * sums.variance;
    totals[bin].cross += members * share * share * sums.cross;
    totals[bin].squares += members * share * share * sums.squares;
  }
}

void Spreader::add(Index lane, double wavelength_m, Range groups, const BinRun& sums) {
  const matrix::Bins& bins = regrouping_->bins;
  const double stretch = wavelength_m / matrix::Regrouping::wavelength_m;
  const Edges edges{bins.range.low * stretch, bins.width * stretch, bins.count};
  const auto blocks = std::span(blocks_).subspan(groups.begin / block_groups, groups.size() / block_groups);
  const Interval span{blocks.front().low, blocks.back().high};
  if (span.high < edges[-1] || span.low > edges[edges.bins]) return;

  BinSums* const totals = &totals_[lane * bins.count];
  const auto is_inside = [&edges](Interval bounds) {
    return bounds.low >= edges[0] && bounds.high < edges[edges.bins];
  };
  std::array<double, BinRun::most_bins> kept;
  kept.fill(1);
  for (Index i = is_inside(span) ? groups.size() : 0; i < groups.size(); ++i) {
    if (is_inside(bounds_of(regrouping_->groups[groups.begin + i]))) continue;
    kept[i] = 0;
    add_across_end(groups.begin + i, sums[i], edges, totals);
  }
  const Range touched{edges.bin_at(span.low), edges.bin_at(span.high) + 1};
  RINGFOLD_FOR_TARGET(spread_groups)
  (sums_in_use_, blocks, sums, kept.data(), edges.start, edges.width, touched, totals);
}

void Spreader::take(Index lane, Range bins, BinRun& sums) {
  BinSums* const totals = &totals_[lane * regrouping_->bins.count + bins.begin];
  for (Index i = 0; i < bins.size(); ++i) sums.set(i, std::exchange(totals[i], {}));
}

}  // namespace ringfold::kernel
#endif
