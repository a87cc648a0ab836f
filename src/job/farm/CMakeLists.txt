ringfold_layer(USES job/team)
