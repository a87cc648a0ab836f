ringfold_layer(USES mpi job/farm io/config compute/kernel)
