# Unlike muparser, it brings no OpenMP runtime, which would bind the process to a core under OMP_PROC_BIND.
pkg_check_modules(muparserx REQUIRED IMPORTED_TARGET GLOBAL muparserx>=4.0.8)
ringfold_layer(USES compute/kernel io/frames)
target_link_libraries(ringfold_io PRIVATE PkgConfig::muparserx)
