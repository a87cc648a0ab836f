ringfold_layer(USES job/farm io/config compute/kernel)
