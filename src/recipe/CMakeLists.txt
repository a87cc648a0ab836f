ringfold_layer(recipe USES matrix source LINKS nlohmann_json::nlohmann_json)
