ringfold_layer(h5 USES base LINKS HDF5::HDF5 MPI::MPI_CXX)
