// The exponential from additions and multiplications alone, so that every CPU gives the same bits.
// Highway includes this file once for each CPU.
#if defined(RINGFOLD_STEPS_EXP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_STEPS_EXP_INL
#undef RINGFOLD_STEPS_EXP_INL
#else
#define RINGFOLD_STEPS_EXP_INL
#endif

#include <hwy/highway.h>

#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace ringfold::steps::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Good to 1e-14. It takes x for at most 100 in size, so that no later product is subnormal, which is slow.
template <class Tag>
HWY_INLINE hn::Vec<Tag> bounded_exp(Tag tag, hn::Vec<Tag> x) {
  x = hn::Min(hn::Max(x, hn::Set(tag, -100.0)), hn::Set(tag, 100.0));
  // Adding this rounds to a whole number, and leaves the exponent of that power of two in the lowest bits.
  const auto rounder = hn::Set(tag, 0x1.8p52 + 1023);
  const auto rounded = x * hn::Set(tag, std::numbers::log2e) + rounder;
  const auto power = hn::BitCast(tag, hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<Tag>(), rounded)));
  const auto r = x - (rounded - rounder) * hn::Set(tag, std::numbers::ln2);
  const auto r2 = r * r;
  const auto r4 = r2 * r2;
  // Taylor's series up to the 11th power, in pairs of terms.
  const auto p0 = hn::Set(tag, 1.0) + r;
  const auto p1 = hn::Set(tag, 1.0 / 2) + r * hn::Set(tag, 1.0 / 6);
  const auto p2 = hn::Set(tag, 1.0 / 24) + r * hn::Set(tag, 1.0 / 120);
  const auto p3 = hn::Set(tag, 1.0 / 720) + r * hn::Set(tag, 1.0 / 5040);
  const auto p4 = hn::Set(tag, 1.0 / 40320) + r * hn::Set(tag, 1.0 / 362880);
  const auto p5 = hn::Set(tag, 1.0 / 3628800) + r * hn::Set(tag, 1.0 / 39916800);
  return power * ((p0 + r2 * p1) + r4 * ((p2 + r2 * p3) + r4 * (p4 + r2 * p5)));
}

}  // namespace ringfold::steps::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
