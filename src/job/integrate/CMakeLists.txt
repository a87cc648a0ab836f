ringfold_layer(USES job/analysis)
