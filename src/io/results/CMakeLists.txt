ringfold_layer(USES io/h5)
