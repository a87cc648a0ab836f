find_package(GTest REQUIRED)

# tests/LAYER/*_test.cpp become one program, LAYER_test, linked to that layer.
add_custom_target(unit_tests)
foreach(name IN LISTS RINGFOLD_LAYERS)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*_test.cpp)
  if(sources)
    add_executable(${name}_test ${sources})
    target_include_directories(${name}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_compile_options(${name}_test PRIVATE $<IF:$<BOOL:${RINGFOLD_SANITIZERS}>,-O0,-O1>)
    target_link_libraries(${name}_test PRIVATE ringfold_${name} GTest::gmock GTest::gtest_main PkgConfig::lz4)
    add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    add_dependencies(unit_tests ${name}_test)
  endif()
endforeach()

# Folders that build something else: fuzz targets, fault injection.
file(GLOB extras CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(extra IN LISTS extras)
  get_filename_component(folder ${extra} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
