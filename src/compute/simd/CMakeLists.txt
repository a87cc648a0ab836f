find_package(Eigen3 REQUIRED NO_MODULE)
ringfold_layer(HOT USES base LINKS hwy::hwy Eigen3::Eigen)
# Lets loops with a choice in them use vector instructions. No value changes: nothing reads the exception flags.
target_compile_options(ringfold_compute PRIVATE -fno-trapping-math)
# Eigen's own vector code fuses and orders its sums as the compiler's target allows.
target_compile_definitions(ringfold_compute PRIVATE EIGEN_DONT_VECTORIZE)
# AVX3_DL adds the byte permutes that the LZ4 decoder gains from. SSSE3 would serve no CPU still in a
# cluster, and vectors of unknown size (SVE, RVV) cannot be kept in arrays.
target_compile_definitions(ringfold_compute PUBLIC HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
