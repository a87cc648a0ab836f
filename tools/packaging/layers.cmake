# A folder of src/ whose CMakeLists.txt calls ringfold_layer() is a library. FOLDER is its path from src/.
function(ringfold_target_of folder result)
  string(REPLACE "/" "_" name ${folder})
  set(${result} ringfold_${name} PARENT_SCOPE)
endfunction()

# ringfold_layer([HOT] [USES folder...] [LINKS outside-target...])
#
# USES is the whole list of folders that this one may include, beside those that they use in turn.
# HOT marks code that touches every pixel. The rest is optimised less, which halves its build.
function(ringfold_layer)
  cmake_parse_arguments(PARSE_ARGV 0 layer "HOT" "" "USES;LINKS")
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  set_property(GLOBAL APPEND PROPERTY RINGFOLD_LAYERS ${folder})
  ringfold_target_of(${folder} target)
  ringfold_sources(sources *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC ${sources})
  ringfold_compile_together(${target})
  target_compile_options(${target} PRIVATE $<$<BOOL:${RINGFOLD_WERROR}>:-Werror>
                         $<$<BOOL:${RINGFOLD_SANITIZERS}>:-fsanitize=fuzzer-no-link>
                         $<$<AND:$<BOOL:${RINGFOLD_SANITIZERS}>,$<BOOL:${layer_HOT}>>:-O1>
                         $<$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${layer_HOT}>>>:-O1>)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC ${layer_LINKS})
  foreach(used IN LISTS layer_USES)
    ringfold_target_of(${used} used)
    target_link_libraries(${target} PUBLIC ${used})
  endforeach()
endfunction()

# The same for one file of a layer that is not HOT.
function(ringfold_hot_file file)
  set_source_files_properties(${file} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endfunction()

# The files below the current folder, but for those of a subfolder that is a layer itself.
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

# The files of one folder are compiled as one, since most of a compiler's time goes to the headers that they
# share. So their private names must differ. A file that Highway includes once for each CPU stays alone.
function(ringfold_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RINGFOLD_UNITY} UNITY_BUILD_MODE GROUP)
  # GCC then takes each file for a header, in which a private type would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} for_each_cpu REGEX "define HWY_TARGET_INCLUDE")
    if(NOT for_each_cpu)
      string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" group ${source})
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
