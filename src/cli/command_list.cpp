#include "command_list.inc"

#include "cli/command.hpp"

namespace ringfold::cli {

#define RINGFOLD_DECLARE(name) Command name##_command();
#define RINGFOLD_CALL(name) name##_command(),

RINGFOLD_COMMANDS(RINGFOLD_DECLARE)

std::vector<Command> all_commands() { return {RINGFOLD_COMMANDS(RINGFOLD_CALL)}; }

}  // namespace ringfold::cli
