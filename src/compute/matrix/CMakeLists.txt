ringfold_layer(HOT USES compute/geometry)
