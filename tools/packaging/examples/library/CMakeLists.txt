# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_RINGFOLD_IS_INSTALLED && cmake --build build && build/library
cmake_minimum_required(VERSION 3.21)
project(library LANGUAGES CXX)

find_package(ringfold REQUIRED)
add_executable(library main.cpp)
target_link_libraries(library PRIVATE ringfold::ringfold)
