# Loaded into ringfold by LD_PRELOAD, so the program under test has no hooks of its own.
add_library(fault_shim MODULE shim.cpp)
target_link_libraries(fault_shim PRIVATE ${CMAKE_DL_LIBS} rt)
set_target_properties(fault_shim PROPERTIES CXX_VISIBILITY_PRESET default
                                            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
