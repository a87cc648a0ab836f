ringfold_layer(USES compute/matrix io/frames)
