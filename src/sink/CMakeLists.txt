ringfold_layer(sink USES base h5)
