pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
ringfold_layer(LINKS fmt::fmt PkgConfig::xxhash nlohmann_json::nlohmann_json)
target_compile_definitions(ringfold_base PRIVATE RINGFOLD_VERSION="${PROJECT_VERSION}")
