find_package(EXPAT REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(tiff REQUIRED IMPORTED_TARGET GLOBAL libtiff-4>=4.1)
ringfold_layer(source USES stack h5)
target_link_libraries(ringfold_source PRIVATE nlohmann_json::nlohmann_json PkgConfig::tiff EXPAT::EXPAT
                                              OpenSSL::Crypto)
