# commands/NAME.cpp defines NAME_command(); command.cpp reads this list of them.
file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
list(TRANSFORM commands REPLACE ".*/(.*)\\.cpp$" "COMMAND(\\1)")
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT command_list.inc CONTENT "#define RINGFOLD_COMMANDS(COMMAND) ${commands}\n")

ringfold_layer(USES cli/bench cli/campaign cli/doctor cli/plot job/reduce job/simulate job/tomo io/export)
target_include_directories(ringfold_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(ringfold main.cpp)
target_link_libraries(ringfold PRIVATE ringfold_cli $<$<BOOL:${RINGFOLD_MPI}>:ringfold_mpi>)
target_compile_definitions(ringfold PRIVATE $<$<BOOL:${RINGFOLD_MPI}>:RINGFOLD_MPI>)
target_compile_options(ringfold PRIVATE $<$<BOOL:${RINGFOLD_WERROR}>:-Werror> $<$<CONFIG:Release>:-O1>)
set_target_properties(ringfold PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
