ringfold_layer(USES cli/options)
