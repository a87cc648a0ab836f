ringfold_layer(USES base)
