ringfold_layer(USES compute/kernel io/frames)
