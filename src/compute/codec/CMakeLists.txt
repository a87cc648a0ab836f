pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET GLOBAL liblz4)
pkg_check_modules(compressors REQUIRED IMPORTED_TARGET GLOBAL libzstd libdeflate zlib blosc)
ringfold_layer(HOT USES compute/simd LINKS PkgConfig::lz4 PkgConfig::compressors ${CMAKE_DL_LIBS})
