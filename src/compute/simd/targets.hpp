// Which vector instructions are used: the best that the CPU has, or those that RINGFOLD_SIMD names. Every
// target gives the same bits.
#pragma once

#include <string>
#include <vector>

namespace ringfold::simd {

/// Obeys RINGFOLD_SIMD, once. Throws Refused if it names no target that this CPU can run.
void choose_target();

/// From now on all loops are those of the target with this name, or of the default if the name is empty.
void force_target(const std::string& name);

/// Whether loops that wait for their own stores should keep to AVX2. They are slower with Intel's AVX-512.
bool prefers_narrow_stores();

/// The target in use, and all that this build can run on this CPU, best first.
std::string target();
std::vector<std::string> targets();

/// Whether the target in use includes AVX2.
bool has_avx2();

#ifdef __x86_64__
template <class Loops>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(Loops loops) {
  loops();
}
#endif

/// Runs plain loops that the compiler can vectorise, with wider vectors than every CPU has.
template <class Loops>
void vectorised(Loops loops) {
#ifdef __x86_64__
  if (has_avx2()) return run_with_avx2(loops);
#endif
  loops();
}

}  // namespace ringfold::simd

/// A function that was given to HWY_EXPORT, as compiled for the target in use.
#define RINGFOLD_FOR_TARGET(function) (::ringfold::simd::choose_target(), HWY_DYNAMIC_DISPATCH(function))

/// The same for a loop that often loads what it has just stored.
#define RINGFOLD_FOR_NARROW_STORES(function) \
  (::ringfold::simd::prefers_narrow_stores() ? HWY_CHOOSE_AVX2(function) : RINGFOLD_FOR_TARGET(function))
