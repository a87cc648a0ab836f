ringfold_layer(HOT USES compute/matrix compute/codec)
