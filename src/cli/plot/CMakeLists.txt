ringfold_layer(USES job/pass compute/kernel compute/steps)
