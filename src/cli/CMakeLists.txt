find_package(Boost 1.70 CONFIG REQUIRED COMPONENTS program_options)

# commands/NAME.cpp defines NAME_command(); command_list.cpp reads this list of them.
file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
list(TRANSFORM commands REPLACE ".*/(.*)\\.cpp$" "COMMAND(\\1)")
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT command_list.inc CONTENT "#define RINGFOLD_COMMANDS(COMMAND) ${commands}\n")

ringfold_layer(USES cli/campaign cli/plot job/reduce job/simulate io/export LINKS Boost::program_options)
target_include_directories(ringfold_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(ringfold main.cpp)
target_link_libraries(ringfold PRIVATE ringfold_cli)
set_target_properties(ringfold PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
