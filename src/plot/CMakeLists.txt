ringfold_layer(plot USES sink LINKS nlohmann_json::nlohmann_json)
