ringfold_layer(USES base LINKS HDF5::HDF5 $<$<BOOL:${hdf5_is_parallel}>:MPI::MPI_CXX>)
