find_package(GTest REQUIRED)

# The folders mirror those of src/. The files *_test.cpp under one layer become one program, linked to that layer:
# tests/compute gives compute_test.
add_custom_target(unit_tests)
get_property(libraries GLOBAL PROPERTY RINGFOLD_LIBRARIES)
foreach(library IN LISTS libraries)
  string(REPLACE "ringfold_" "" name ${library})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*_test.cpp)
  if(sources)
    add_executable(${name}_test)
    ringfold_unit(${name}_test all FILES ${sources} OPTIONS -O0)
    target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${name}_test PRIVATE ${library} GTest::gmock GTest::gtest_main PkgConfig::lz4)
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
