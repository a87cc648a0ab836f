ringfold_layer(recipe USES matrix source)
