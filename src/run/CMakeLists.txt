ringfold_layer(run USES comm schedule)
