#include "compute/simd/targets.hpp"

#include <fmt/ranges.h>
#include <hwy/targets.h>
#include <strings.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "base/error.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/simd/targets.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

namespace ringfold::simd::HWY_NAMESPACE {

std::int64_t this_target() { return HWY_TARGET; }

}  // namespace ringfold::simd::HWY_NAMESPACE

#if HWY_ONCE
namespace ringfold::simd {
namespace {

/// Asked once, since Highway forgets the others when one is forced.
const std::vector<std::int64_t>& runnable() {
  static const std::vector<std::int64_t> all = hwy::SupportedAndGeneratedTargets();
  return all;
}

std::atomic<bool> narrow_stores = false;

bool is_intel_with_avx2() {
#ifdef __x86_64__
  return __builtin_cpu_is("intel") && std::ranges::count(runnable(), HWY_AVX2) > 0;
#else
  return false;
#endif
}

void use_target(const char* name) {
  const bool is_default = name == nullptr || *name == '\0';
  narrow_stores = is_default && is_intel_with_avx2();
  if (is_default) return hwy::SetSupportedTargetsForTest(0);
  for (const std::int64_t each : runnable()) {
    if (strcasecmp(name, hwy::TargetName(each)) == 0) return hwy::SetSupportedTargetsForTest(each);
  }
  throw Refused(
      fmt::format("RINGFOLD_SIMD is '{}', but this CPU can run only {}; name one of these, or unset it", name,
                  fmt::join(targets(), ", ")));
}

}  // namespace

HWY_EXPORT(this_target);

void choose_target() {
  [[maybe_unused]] static const bool chosen = (use_target(std::getenv("RINGFOLD_SIMD")), true);
}

void force_target(const std::string& name) {
  choose_target();
  use_target(name.c_str());
}

bool prefers_narrow_stores() {
  choose_target();
  return narrow_stores;
}

std::string target() { return hwy::TargetName(RINGFOLD_FOR_TARGET(this_target)()); }

std::vector<std::string> targets() {
  std::vector<std::string> names;
  for (const std::int64_t each : runnable()) names.emplace_back(hwy::TargetName(each));
  return names;
}

// Lower targets are better ones.
bool has_avx2() { return RINGFOLD_FOR_TARGET(this_target)() <= HWY_AVX2; }

}  // namespace ringfold::simd
#endif
