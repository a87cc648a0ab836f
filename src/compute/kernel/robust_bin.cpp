#include "compute/kernel/robust_bin.hpp"

#include "compute/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/kernel/robust_bin.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

#include "compute/kernel/clipping-inl.hpp"
#include "compute/kernel/quantiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::kernel::HWY_NAMESPACE {
namespace {

void reduce_bin(const RobustBin& bin, RobustScratch& scratch, BinSums* sums) {
  const bool clips = bin.rule.reducer == Reducer::sigma_clip;
  if (!clips) set_shares(bin.pixels, scratch.shares);
  for (Index first = 0; first < bin.frames; first += group_lanes) {
    const LaneGroup group(bin, first);
    const LaneSums kept = clips ? clip(group, scratch) : keep_quantiles(group, scratch);
    for (Index lane = 0; lane < group.size(); ++lane) {
      sums[first + lane] = kept.of(lane, bin.rule.error_model == ErrorModel::azimuthal);
    }
  }
}

}  // namespace

RobustFunction robust_table() { return reduce_bin; }

}  // namespace ringfold::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::kernel {

HWY_EXPORT(robust_table);

RobustFunction robust_function() { return RINGFOLD_FOR_TARGET(robust_table)(); }

}  // namespace ringfold::kernel
#endif
