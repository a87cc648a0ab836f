ringfold_layer(convert USES run store)
