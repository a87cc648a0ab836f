ringfold_layer(planes USES base LINKS hwy::hwy)
