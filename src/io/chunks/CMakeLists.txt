ringfold_layer(HOT USES compute/codec LINKS Threads::Threads)
