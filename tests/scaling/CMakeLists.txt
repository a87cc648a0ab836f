add_executable(scaling_probe probe.cpp simulation.cpp)
target_link_libraries(scaling_probe PRIVATE ringfold_run)
set_target_properties(scaling_probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
