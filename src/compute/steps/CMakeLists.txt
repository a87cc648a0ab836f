# compute/codec brings Highway with its choice of CPUs, and aligned memory.
ringfold_layer(HOT USES compute/matrix compute/codec)
