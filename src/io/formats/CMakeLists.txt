find_package(EXPAT REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(tiff REQUIRED IMPORTED_TARGET GLOBAL libtiff-4>=4.1)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET GLOBAL libzip>=1.5)
ringfold_layer(USES io/chunks io/h5)
target_link_libraries(ringfold_io_formats PRIVATE PkgConfig::tiff PkgConfig::zip EXPAT::EXPAT OpenSSL::Crypto)
# It decodes every pixel of a CBF file.
set_source_files_properties(images/byte_offset.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
