pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)
ringfold_layer(USES io/results LINKS MPI::MPI_CXX PkgConfig::hwloc Threads::Threads)
