pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
ringfold_layer(base LINKS PkgConfig::xxhash nlohmann_json::nlohmann_json)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS RINGFOLD_VERSION="${PROJECT_VERSION}")
