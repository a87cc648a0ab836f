ringfold_layer(geometry USES base)
