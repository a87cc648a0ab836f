# Loaded into ringfold by LD_PRELOAD, so the program under test has no hooks of its own.
add_library(fault_shim MODULE shim.cpp)
add_library(network_shim MODULE network_shim.cpp)
foreach(shim fault_shim network_shim)
  target_link_libraries(${shim} PRIVATE ${CMAKE_DL_LIBS} rt)
  set_target_properties(${shim} PROPERTIES CXX_VISIBILITY_PRESET default
                                           LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
add_dependencies(fault_shim network_shim)
