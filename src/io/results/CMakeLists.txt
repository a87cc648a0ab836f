ringfold_layer(USES io/frames)
