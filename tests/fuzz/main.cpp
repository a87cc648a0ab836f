// All fuzz targets are one program, which is much quicker to build. RINGFOLD_FUZZ_TARGET names the one to
// run.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace {

using FuzzTarget = int (*)(const std::uint8_t*, std::size_t);
std::map<std::string, FuzzTarget> fuzz_targets;
FuzzTarget chosen_target = nullptr;

}  // namespace

#include "targets.inc"

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*words*/) {
  const char* name = std::getenv("RINGFOLD_FUZZ_TARGET");
  chosen_target = fuzz_targets[name == nullptr ? "" : name];
  if (chosen_target != nullptr) return 0;
  std::fputs("set RINGFOLD_FUZZ_TARGET to the NAME of a file tests/fuzz/NAME_fuzz.cpp\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return chosen_target(data, size);
}
