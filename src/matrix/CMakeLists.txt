ringfold_layer(matrix USES geometry)
