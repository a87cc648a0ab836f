ringfold_layer(kernel USES matrix planes LINKS hwy::hwy)
