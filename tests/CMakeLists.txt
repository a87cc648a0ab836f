find_package(GTest REQUIRED)

# The folders mirror those of src/. The files tests/LAYER/*_test.cpp become one program, linked to that layer:
# tests/compute/kernel gives compute_kernel_test.
add_custom_target(unit_tests)
get_property(layers GLOBAL PROPERTY RINGFOLD_LAYERS)
foreach(layer IN LISTS layers)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*_test.cpp)
  if(sources)
    string(REPLACE "/" "_" name ${layer})
    add_executable(${name}_test ${sources})
    set_target_properties(${name}_test PROPERTIES UNITY_BUILD ${RINGFOLD_UNITY} UNITY_BUILD_BATCH_SIZE 0)
    target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_compile_options(${name}_test PRIVATE -O0)
    target_link_libraries(${name}_test PRIVATE ringfold_${name} GTest::gmock GTest::gtest_main PkgConfig::lz4)
    add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    add_dependencies(unit_tests ${name}_test)
  endif()
endforeach()

# Folders that build something else: fuzz targets, fault injection.
file(GLOB_RECURSE extras CONFIGURE_DEPENDS CMakeLists.txt)
list(REMOVE_ITEM extras ${CMAKE_CURRENT_LIST_FILE})
foreach(extra IN LISTS extras)
  get_filename_component(folder ${extra} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
