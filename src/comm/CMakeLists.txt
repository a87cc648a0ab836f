pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)
find_package(Threads REQUIRED)
ringfold_layer(comm USES base LINKS MPI::MPI_CXX PkgConfig::hwloc Threads::Threads)
