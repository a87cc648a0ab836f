ringfold_layer(USES base LINKS HDF5::HDF5 MPI::MPI_CXX)
