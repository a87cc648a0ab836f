ringfold_layer(exports USES sink store)
