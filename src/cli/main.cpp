#include <algorithm>
#include <iostream>

#include "base/option_table.hpp"
#include "cli/command.hpp"
#include "cli/help.hpp"
#include "cli/messages.hpp"
#include "cli/parse.hpp"
#include "cli/reference.hpp"
#include "io/h5/handle.hpp"
#include "mpi/session.hpp"

namespace ringfold::cli {
namespace {

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

ExitCode show(const std::string& text) {
  if (speaks()) std::cout << text;
  return ExitCode::done;
}

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& command : commands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  throw Refused("there is no command '{}'{} (see ringfold --help)", name, suggestion(name, names));
}

Arguments arguments_for(const Command& command, const std::vector<std::string>& words) {
  try {
    return parse_arguments(command.options, words);
  } catch (const Refused& error) {
    throw Refused("{} (see ringfold {} --help)", error.what(), command.name);
  }
}

std::string reference(const std::vector<Command>& commands, const std::string& format) {
  if (format == "man") return man_page(commands);
  if (format == "bash-completion") return bash_completion(commands);
  if (format == "markdown") return markdown_page(commands);
  throw Refused("--reference takes man|bash-completion|markdown");
}

ExitCode dispatch(const std::vector<std::string>& words) {
  const auto commands = all_commands();
  if (words.empty()) throw Refused("name a command\n\n{}", program_help(commands));
  if (asks_for_help(words[0])) return show(program_help(commands));
  if (words[0] == "--version") return show(version_text());
  if (words[0] == "--reference") return show(reference(commands, words.size() == 2 ? words[1] : ""));

  const Command& command = find_command(commands, words[0]);
  const std::vector<std::string> rest(words.begin() + 1, words.end());
  if (std::any_of(rest.begin(), std::find(rest.begin(), rest.end(), "--"), asks_for_help)) {
    return show(command_help(command));
  }
  return command.run(arguments_for(command, rest));
}

ExitCode dispatch_and_flush(const std::vector<std::string>& words) {
  const ExitCode code = dispatch(words);
  if (!std::cout.flush()) throw Failed("cannot write to standard output");
  return code;
}

}  // namespace
}  // namespace ringfold::cli

int main(int argc, char** argv) {
  using namespace ringfold;
  const std::vector<std::string> words(argv + 1, argv + argc);
  h5::start_library();
  return mpi::run_program([&words] { return cli::dispatch_and_flush(words); },
                          [](const std::string& message) { cli::print_error(message); });
}
