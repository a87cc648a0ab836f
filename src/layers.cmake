# Every folder of src/ that has a CMakeLists.txt is a layer.
file(GLOB RINGFOLD_LAYERS CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*/CMakeLists.txt)
list(TRANSFORM RINGFOLD_LAYERS REPLACE ".*/([^/]+)/CMakeLists.txt$" "\\1")

# ringfold_layer(NAME [USES layer...] [LINKS outside-target...])
#
# Makes the current folder the library ringfold_NAME. USES is the whole list of folders that it may
# include, beside those that they use in turn.
function(ringfold_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM layer_USES PREPEND ringfold_)
  if(sources)
    add_library(ringfold_${name} STATIC ${sources})
    target_compile_options(ringfold_${name} PRIVATE $<$<BOOL:${RINGFOLD_WERROR}>:-Werror>
                           $<$<BOOL:${RINGFOLD_SANITIZERS}>:-fsanitize=fuzzer-no-link>)
    set(scope PUBLIC)
  else()
    add_library(ringfold_${name} INTERFACE)
    set(scope INTERFACE)
  endif()
  target_include_directories(ringfold_${name} ${scope} ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(ringfold_${name} ${scope} ${layer_USES} ${layer_LINKS})
endfunction()
