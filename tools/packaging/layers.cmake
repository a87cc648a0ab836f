# Each layer, such as src/io, is one library: ringfold_io. Its folders add their files to it.
function(ringfold_library_of folder result)
  string(REGEX REPLACE "/.*" "" name ${folder})
  # The Python package takes the options without the rest of the program.
  if(folder STREQUAL "cli/options")
    set(name options)
  endif()
  set(${result} ringfold_${name} PARENT_SCOPE)
endfunction()

# ringfold_layer([HOT] [USES folder...] [LINKS outside-target...]), in the CMakeLists.txt of a folder of src/.
#
# USES is the whole list of folders that this one may include, beside those that they use in turn.
# HOT marks code that touches every pixel. The rest is optimised less, which halves its build.
function(ringfold_layer)
  cmake_parse_arguments(PARSE_ARGV 0 layer "HOT" "" "USES;LINKS")
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  ringfold_library_of(${folder} library)
  if(NOT TARGET ${library})
    add_library(${library} STATIC)
    set_property(GLOBAL APPEND PROPERTY RINGFOLD_LIBRARIES ${library})
    target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR}/src)
    target_compile_options(${library} PRIVATE $<$<BOOL:${RINGFOLD_WERROR}>:-Werror>
                           $<$<BOOL:${RINGFOLD_SANITIZERS}>:-fsanitize=fuzzer-no-link>)
  endif()
  target_link_libraries(${library} PUBLIC ${layer_LINKS})
  foreach(used IN LISTS layer_USES)
    ringfold_library_of(${used} used)
    if(NOT used STREQUAL library)
      target_link_libraries(${library} PUBLIC ${used})
    endif()
  endforeach()

  ringfold_sources(sources *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set_property(TARGET ${library} APPEND PROPERTY RINGFOLD_FILES ${sources})
  if(layer_HOT)
    set_property(GLOBAL APPEND PROPERTY RINGFOLD_HOT_FILES ${sources})
  endif()
endfunction()

# The same for one file of a folder that is not HOT.
function(ringfold_hot_file file)
  set_property(GLOBAL APPEND PROPERTY RINGFOLD_HOT_FILES ${CMAKE_CURRENT_SOURCE_DIR}/${file})
endfunction()

# A file that needs options of its own, and therefore joins no unit.
function(ringfold_file_with_options file)
  set_property(GLOBAL PROPERTY RINGFOLD_OPTIONS_${CMAKE_CURRENT_SOURCE_DIR}/${file} ${ARGN})
endfunction()

# The files below the current folder, but for those of a subfolder that has a CMakeLists.txt itself.
function(ringfold_sources result pattern)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${pattern})
  file(GLOB inner_layers CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(inner IN LISTS inner_layers)
    get_filename_component(inner ${inner} DIRECTORY)
    file(GLOB_RECURSE theirs ${inner}/${pattern})
    list(REMOVE_ITEM sources ${theirs})
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# ringfold_unit(TARGET NAME [FOR_EACH_CPU] FILES file... [OPTIONS option...])
#
# Compiles the files as one, since half of a compiler's time goes to the headers and templates that they share.
# So their private names must differ. FOR_EACH_CPU is for files that Highway includes once for each CPU.
function(ringfold_unit target name)
  cmake_parse_arguments(PARSE_ARGV 2 unit "FOR_EACH_CPU" "" "FILES;OPTIONS")
  if(RINGFOLD_UNITY AND unit_FILES)
    set(file ${PROJECT_BINARY_DIR}/units/${target}_${name}.cpp)
    list(TRANSFORM unit_FILES REPLACE ".+" "#include \"\\0\"\n")
    string(JOIN "" text ${unit_FILES})
    if(unit_FOR_EACH_CPU)
      set(itself "#undef HWY_TARGET_INCLUDE\n#define HWY_TARGET_INCLUDE \"${file}\"\n")
      set(text "${itself}#include <hwy/foreach_target.h>\n${text}${itself}")
    endif()
    file(CONFIGURE OUTPUT ${file} CONTENT "@text@" @ONLY)
    set(unit_FILES ${file})
    # GCC takes each file for a header, in which a private type would be a mistake. And with 1 GB to itself it
    # seldom collects garbage.
    list(APPEND unit_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage;--param=ggc-min-heapsize=1000000>")
  endif()
  target_sources(${target} PRIVATE ${unit_FILES})
  set_property(SOURCE ${unit_FILES} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS ${unit_OPTIONS})
endfunction()

# Once every folder has named its files.
function(ringfold_compile_layers)
  get_property(libraries GLOBAL PROPERTY RINGFOLD_LIBRARIES)
  get_property(hot_files GLOBAL PROPERTY RINGFOLD_HOT_FILES)
  set(hot_options $<$<BOOL:${RINGFOLD_SANITIZERS}>:-O1>)
  foreach(library IN LISTS libraries)
    get_target_property(files ${library} RINGFOLD_FILES)
    foreach(kind simd hot plain)
      set(${kind})
    endforeach()
    foreach(file IN LISTS files)
      file(STRINGS ${file} for_each_cpu REGEX "define HWY_TARGET_INCLUDE")
      get_property(own_options GLOBAL PROPERTY RINGFOLD_OPTIONS_${file})
      if(own_options)
        get_filename_component(name ${file} NAME_WE)
        ringfold_unit(${library} ${name} FILES ${file} OPTIONS ${hot_options} ${own_options})
      elseif(for_each_cpu)
        list(APPEND simd ${file})
      elseif(file IN_LIST hot_files)
        list(APPEND hot ${file})
      else()
        list(APPEND plain ${file})
      endif()
    endforeach()
    ringfold_unit(${library} simd FOR_EACH_CPU FILES ${simd} OPTIONS ${hot_options})
    ringfold_unit(${library} plain FILES ${plain} OPTIONS $<$<CONFIG:Release>:-O1>)
    ringfold_unit(${library} hot FILES ${hot} OPTIONS ${hot_options})
  endforeach()
endfunction()
