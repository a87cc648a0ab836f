ringfold_layer(schedule USES base)
