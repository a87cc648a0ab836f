ringfold_layer(simulate USES convert geometry)
