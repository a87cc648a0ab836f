ringfold_layer(reduce USES convert kernel)
