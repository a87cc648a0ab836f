#include "compute/matrix/narrow_outlines.hpp"

#include <bit>

#include "compute/simd/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/matrix/narrow_outlines.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ringfold::matrix::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<double, 8> doubles;
constexpr hn::Rebind<float, decltype(doubles)> floats;
using Doubles = hn::Vec<decltype(doubles)>;

HWY_INLINE Doubles all(double value) { return hn::Set(doubles, value); }

/// AreaBefore, operation for operation.
class Areas {
 public:
  HWY_INLINE Areas(const Doubles* x, const Doubles* y) : x_(x) {
    for (int k = 0; k < 4; ++k) {
      const Doubles run = x[(k + 1) % 4] - x[k];
      y_[k] = y[k] - y[0];
      half_slope_[k] = (y[(k + 1) % 4] - y[k]) / hn::IfThenElse(run == all(0), all(1), run + run);
    }
  }

  HWY_INLINE Doubles before(Doubles limit) const {
    Doubles parts[4];
    for (int k = 0; k < 4; ++k) {
      const Doubles from = hn::Min(x_[k], limit);
      const Doubles to = hn::Min(x_[(k + 1) % 4], limit);
      parts[k] = (to - from) * (y_[k] + half_slope_[k] * ((from - x_[k]) + (to - x_[k])));
    }
    return (parts[0] + parts[2]) + (parts[1] + parts[3]);
  }

  /// before() for a limit beyond every corner.
  HWY_INLINE Doubles whole() const {
    Doubles parts[4];
    for (int k = 0; k < 4; ++k) {
      const Doubles run = x_[(k + 1) % 4] - x_[k];
      parts[k] = run * (y_[k] + half_slope_[k] * run);
    }
    return (parts[0] + parts[2]) + (parts[1] + parts[3]);
  }

 private:
  const Doubles* x_;
  Doubles y_[4];
  Doubles half_slope_[4];
};

}  // namespace

void share_narrow_outlines(const geometry::Corners& radial, const geometry::Corners& azimuthal, Range pixels,
                           const Bins& bins, double sense, NarrowOutlines& found) {
  const Doubles start = all(bins.range.low);
  const Doubles per_width = all(1 / bins.width);
  const Doubles count = all(static_cast<double>(bins.count));
  // Pieces are cut alike for every width of vector.
  for (Index i = 0; i < pixels.size() / 8 * 8; i += hn::MaxLanes(doubles)) {
    Doubles x[4];
    Doubles y[4];
    for (int k = 0; k < 4; ++k) {
      x[k] = hn::PromoteTo(doubles, hn::LoadU(floats, radial.lines[k] + pixels.begin + i));
      y[k] = hn::PromoteTo(doubles, hn::LoadU(floats, azimuthal.lines[k] + pixels.begin + i));
    }
    const Doubles reversed = all(sense) * ((x[2] - x[0]) * (y[3] - y[1]) - (y[2] - y[0]) * (x[3] - x[1]));
    for (Doubles& value : x) value = (value - start) * per_width;
    const Doubles low = hn::Min(hn::Min(x[0], x[1]), hn::Min(x[2], x[3]));
    const Doubles high = hn::Max(hn::Max(x[0], x[1]), hn::Max(x[2], x[3]));
    const Doubles first = hn::Floor(low);
    const Areas areas(x, y);
    const Doubles one = areas.before(first + all(1));
    const Doubles three = areas.whole();
    const Doubles two = hn::AllTrue(doubles, high < first + all(2)) ? three : areas.before(first + all(2));
    const Doubles scale = all(1) / three;
    const auto in_one_bin = high < first + all(1);
    const Doubles shares[] = {hn::IfThenElse(in_one_bin, all(1), one * scale),
                              hn::IfThenZeroElse(in_one_bin, (two - one) * scale),
                              hn::IfThenZeroElse(in_one_bin, (three - two) * scale)};
    // A corner that is not finite shows in `reversed`.
    const auto is_plain =
        hn::And(hn::IsFinite(reversed + hn::IfThenZeroElse(in_one_bin, scale)), reversed <= all(0));
    const auto fits = hn::And(low >= all(0), high < hn::Min(count, first + all(NarrowOutlines::most_bins)));
    const hn::Rebind<std::int32_t, decltype(doubles)> integers;
    hn::StoreU(hn::DemoteTo(integers, hn::IfThenElse(hn::And(is_plain, fits), first, all(-1))), integers,
               &found.first_bin[i]);
    for (int k = 0; k < NarrowOutlines::most_bins; ++k)
      hn::StoreU(hn::DemoteTo(floats, shares[k]), floats, &found.weights[k][i]);
  }
}

}  // namespace ringfold::matrix::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ringfold::matrix {

HWY_EXPORT(share_narrow_outlines);

NarrowOutlines::NarrowOutlines(const geometry::Corners& radial, const geometry::Corners& azimuthal,
                               Range pixels, const Bins& bins, double sense) {
  first_bin.fill(-1);
  RINGFOLD_FOR_TARGET(share_narrow_outlines)(radial, azimuthal, pixels, bins, sense, *this);
}

Index NarrowOutlines::append(const std::uint8_t* left_out, Range pixels, Columns& columns) const {
  std::array<std::uint32_t, most_bins * most_pixels> bin;
  std::array<float, most_bins * most_pixels> weight;
  std::array<std::uint32_t, most_pixels> start;
  const std::size_t before = columns.bin.size();
  std::size_t count = 0;
  Index i = pixels.begin;
  for (; i < pixels.end; ++i) {
    if (left_out[i] == 0) {
      if (first_bin[i] < 0) break;
      for (int k = 0; k < most_bins; ++k) {  // Without a branch, which would be mispredicted.
        bin[count] = first_bin[i] + k;
        weight[count] = weights[k][i];
        count += static_cast<std::size_t>(std::bit_cast<std::uint32_t>(weights[k][i]) << 1 != 0);
      }
    }
    start[i] = before + count;
  }
  columns.bin.insert(columns.bin.end(), bin.begin(), bin.begin() + count);
  columns.weight.insert(columns.weight.end(), weight.begin(), weight.begin() + count);
  columns.start.insert(columns.start.end(), start.begin() + pixels.begin, start.begin() + i);
  return i;
}

}  // namespace ringfold::matrix
#endif
