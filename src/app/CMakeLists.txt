find_package(Boost 1.70 CONFIG REQUIRED COMPONENTS program_options)

# commands/NAME.cpp defines NAME_command(); command_list.cpp reads this list of them.
file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
list(TRANSFORM commands REPLACE ".*/(.*)\\.cpp$" "COMMAND(\\1)")
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT command_list.inc CONTENT "#define RINGFOLD_COMMANDS(COMMAND) ${commands}\n")

set(below ${RINGFOLD_LAYERS})
list(REMOVE_ITEM below app)
ringfold_layer(app USES ${below} LINKS Boost::program_options)
target_include_directories(ringfold_app PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(ringfold main.cpp)
target_link_libraries(ringfold PRIVATE ringfold_app)
set_target_properties(ringfold PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
