ringfold_layer(campaign USES run LINKS nlohmann_json::nlohmann_json)
