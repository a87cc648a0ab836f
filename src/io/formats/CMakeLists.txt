find_package(BZip2 REQUIRED)
find_package(EXPAT REQUIRED)
# An HDF5 that brings an OpenSSL of its own, as conda's does, cannot be linked beside an older one.
if(NOT OPENSSL_ROOT_DIR AND EXISTS "${HDF5_INCLUDE_DIRS}/openssl")
  cmake_path(GET HDF5_INCLUDE_DIRS PARENT_PATH OPENSSL_ROOT_DIR)
endif()
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(tiff REQUIRED IMPORTED_TARGET GLOBAL libtiff-4>=4.1)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET GLOBAL libzip>=1.5)
ringfold_layer(USES io/chunks io/h5)
target_link_libraries(ringfold_io PRIVATE PkgConfig::tiff PkgConfig::zip EXPAT::EXPAT OpenSSL::Crypto BZip2::BZip2)
# These decode every pixel of a file.
ringfold_hot_file(images/byte_offset.cpp)
ringfold_hot_file(images/pck.cpp)
