find_package(ZLIB REQUIRED)
ringfold_layer(store USES codec h5)
target_link_libraries(ringfold_store PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
