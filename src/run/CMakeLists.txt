ringfold_layer(run USES comm schedule source sink recipe kernel LINKS nlohmann_json::nlohmann_json)
