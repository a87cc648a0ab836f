# The Python module. pip builds it, through pyproject.toml. It USES cli job/memory.
if(NOT SKBUILD)
  return()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 2 CONFIG REQUIRED)

# It runs the program's own commands, and jobs.cpp takes the place of the program's console.
set(commands analyze integrate reduce tomo)
set(cli ${PROJECT_SOURCE_DIR}/src/cli)
list(TRANSFORM commands REPLACE ".+" "${cli}/commands/\\0.cpp" OUTPUT_VARIABLE command_sources)
list(TRANSFORM commands REPLACE ".+" "COMMAND(\\0)")
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT command_list.inc CONTENT "#define RINGFOLD_COMMANDS(COMMAND) ${commands}\n")

ringfold_sources(sources *.cpp)
nanobind_add_module(ringfold_python NOMINSIZE NB_SUPPRESS_WARNINGS)
ringfold_unit(ringfold_python all FILES ${sources} ${cli}/command.cpp ${command_sources})
target_compile_options(ringfold_python PRIVATE $<$<BOOL:${RINGFOLD_WERROR}>:-Werror> $<$<CONFIG:Release>:-O1>)
target_include_directories(ringfold_python PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ringfold_python PRIVATE ringfold_options)
# With a RUNPATH, the module would take the system's OpenSSL while a conda interpreter gives its own to everyone
# else. With an RPATH, the interpreter's choice holds for all.
target_link_options(ringfold_python PRIVATE LINKER:--as-needed LINKER:--exclude-libs,ALL LINKER:--disable-new-dtags)
set_target_properties(ringfold_python PROPERTIES OUTPUT_NAME _core INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ringfold_python LIBRARY DESTINATION ringfold COMPONENT python EXCLUDE_FROM_ALL)
