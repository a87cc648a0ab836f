ringfold_layer(USES io/results)
