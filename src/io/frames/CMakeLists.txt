ringfold_layer(USES io/formats)
