ringfold_layer(USES job/pass)
