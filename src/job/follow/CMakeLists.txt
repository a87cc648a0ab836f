ringfold_layer(USES job/integrate)
