ringfold_layer(USES base LINKS hwy::hwy)
# AVX3_DL adds the byte permutes that the LZ4 decoder gains from. SSSE3 would serve no CPU still in a
# cluster, and vectors of unknown size (SVE, RVV) cannot be kept in arrays.
target_compile_definitions(ringfold_compute_simd PUBLIC HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
