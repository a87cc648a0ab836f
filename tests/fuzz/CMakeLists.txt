# NAME_fuzz.cpp is a libFuzzer target, with seeds in seeds/NAME/. main.cpp includes them all.
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cpp)
set(targets)
foreach(source IN LISTS sources)
  string(REGEX REPLACE ".*/(.*)_fuzz\\.cpp$" "\\1" name ${source})
  string(APPEND targets "#define LLVMFuzzerTestOneInput fuzz_${name}\n#include \"${source}\"\n"
                        "#undef LLVMFuzzerTestOneInput\n"
                        "const FuzzTarget listed_${name} = fuzz_targets[\"${name}\"] = fuzz_${name};\n")
  if(RINGFOLD_SANITIZERS)
    # libFuzzer adds to the first folder that it is given, which must not be the seeds.
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/replay/${name})
    add_test(NAME ${name}_fuzz COMMAND fuzzer -seed=1 -runs=5000 -max_total_time=5 -timeout=20
                                       replay/${name} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
    set_tests_properties(${name}_fuzz PROPERTIES ENVIRONMENT RINGFOLD_FUZZ_TARGET=${name})
  endif()
endforeach()
file(CONFIGURE OUTPUT targets.inc CONTENT "@targets@" @ONLY)

if(RINGFOLD_SANITIZERS)
  add_executable(fuzzer main.cpp)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  # Never built: it gives clang-tidy a compile command.
  add_library(fuzzer OBJECT EXCLUDE_FROM_ALL main.cpp)
endif()
target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/tests ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fuzzer PRIVATE ringfold_cli)
