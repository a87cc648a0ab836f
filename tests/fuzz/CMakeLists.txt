# NAME_fuzz.cpp is a libFuzzer target, with seeds in seeds/NAME/.
add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(source IN LISTS sources)
  string(REGEX REPLACE ".*/(.*)_fuzz\\.cpp$" "\\1" name ${source})
  if(RINGFOLD_SANITIZERS)
    add_executable(${name}_fuzz ${source})
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers ${name}_fuzz)
    # libFuzzer adds to the first folder that it is given, which must not be the seeds.
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/replay/${name})
    add_test(NAME ${name}_fuzz COMMAND ${name}_fuzz -seed=1 -runs=5000 -max_total_time=5 -timeout=20
                                       replay/${name} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  else()
    # Never built: it gives clang-tidy a compile command.
    add_library(${name}_fuzz OBJECT EXCLUDE_FROM_ALL ${source})
  endif()
  target_include_directories(${name}_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_fuzz PRIVATE ringfold_cli)
endforeach()
