pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET GLOBAL liblz4)
ringfold_layer(codec USES base planes LINKS PkgConfig::lz4)
