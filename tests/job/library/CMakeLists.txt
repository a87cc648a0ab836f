# Uses the shared library and the public headers alone, as another project would.
find_package(Threads REQUIRED)
add_executable(library_driver driver.cpp)
target_include_directories(library_driver PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(library_driver PRIVATE -O0)
target_link_libraries(library_driver PRIVATE ringfold_library Threads::Threads)
set_target_properties(library_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Never built: it gives clang-tidy a compile command.
add_library(library_example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/packaging/examples/library/main.cpp)
target_include_directories(library_example PRIVATE ${PROJECT_SOURCE_DIR}/src)
