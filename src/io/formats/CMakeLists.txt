find_package(BZip2 REQUIRED)
find_package(EXPAT REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(tiff REQUIRED IMPORTED_TARGET GLOBAL libtiff-4>=4.1)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET GLOBAL libzip>=1.5)
ringfold_layer(USES io/chunks io/h5)
target_link_libraries(ringfold_io_formats PRIVATE PkgConfig::tiff PkgConfig::zip EXPAT::EXPAT OpenSSL::Crypto
                                                  BZip2::BZip2)
# These decode every pixel of a file.
ringfold_hot_file(images/byte_offset.cpp)
ringfold_hot_file(images/pck.cpp)
