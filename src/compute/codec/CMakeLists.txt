pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET GLOBAL liblz4)
pkg_check_modules(compressors REQUIRED IMPORTED_TARGET GLOBAL libzstd libdeflate zlib blosc)
ringfold_layer(HOT USES base LINKS hwy::hwy PkgConfig::lz4 PkgConfig::compressors ${CMAKE_DL_LIBS})
# AVX3_DL adds the byte permutes that the LZ4 decoder gains from. SSSE3 would serve no CPU still in a
# cluster, and vectors of unknown size (SVE, RVV) cannot be kept in arrays.
target_compile_definitions(ringfold_compute_codec PUBLIC HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
