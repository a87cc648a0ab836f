cmake_minimum_required(VERSION 3.21)
project(ringfold VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Azimuthal integration of X-ray detector stacks, under MPI")

option(RINGFOLD_MPI "Build for MPI and parallel HDF5; otherwise for one process and serial HDF5" ON)
option(RINGFOLD_UNITY "Compile the files of each layer as one, which makes a clean build quicker" ON)
option(RINGFOLD_TESTS "Build the tests (needs GoogleTest)" OFF)
option(RINGFOLD_WERROR "Treat compiler warnings as errors" OFF)
option(RINGFOLD_SANITIZERS "Build with ASan, UBSan and the fuzz targets (needs clang)" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# A fused multiply-add rounds differently, and a row must not depend on the CPU that computed it.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra)

if(RINGFOLD_SANITIZERS)
  add_compile_options(-gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS
                      -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
include(tools/packaging/layers.cmake)
add_subdirectory(src)
ringfold_compile_layers()
include(tools/packaging/install.cmake)

if(RINGFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
