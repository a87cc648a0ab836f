ringfold_layer(HOT USES job/convert)
