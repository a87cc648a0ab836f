ringfold_layer(USES job/pass compute/steps)
