ringfold_layer(matrix USES base)
