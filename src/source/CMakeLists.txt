ringfold_layer(source USES stack h5)
