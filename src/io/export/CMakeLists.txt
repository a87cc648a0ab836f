ringfold_layer(USES io/results io/frames)
