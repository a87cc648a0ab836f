# Libraries that several layers share. One that a single layer needs is found in that layer's file.
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C CXX)
set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "The HDF5 in ${HDF5_INCLUDE_DIRS} is serial. Point HDF5_ROOT at a parallel build.")
endif()
find_package(nlohmann_json 3.9 REQUIRED)
find_package(hwy 1.0.3 REQUIRED)

foreach(layer IN LISTS RINGFOLD_LAYERS)
  add_subdirectory(${layer})
endforeach()
