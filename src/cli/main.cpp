#include <algorithm>
#include <iostream>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/help.hpp"
#include "cli/signals.hpp"
#include "compute/simd/targets.hpp"
#include "io/h5/handle.hpp"

#ifdef RINGFOLD_MPI
#include "mpi/session.hpp"
#else
namespace ringfold::mpi {

bool is_first_rank() { return true; }
std::string library_version() { return "none"; }

int run_program(const std::function<ExitCode(job::Team&)>& body, void (*print_error)(const std::string&)) {
  job::Team alone;
  ExitCode code = ExitCode::done;
  const auto failure = attempt([&] { code = body(alone); });
  if (failure) print_error(failure->message);
  return static_cast<int>(failure ? failure->code : code);
}

}  // namespace ringfold::mpi
#endif

namespace ringfold::cli {
namespace {

bool asks_for_help(const std::string& word) { return word == "--help" || word == "-h"; }

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& command : commands) {
    if (names.emplace_back(command.name) == name) return command;
  }
  throw Refused("there is no command '{}'{} (see ringfold --help)", name, suggestion(name, names));
}

std::string reference(const std::vector<Command>& commands, const std::string& format) {
  if (format == "man") return man_page(commands);
  if (format == "bash-completion") return bash_completion(commands);
  if (format == "markdown") return markdown_page(commands);
  throw Refused("--reference takes man|bash-completion|markdown");
}

ExitCode dispatch(job::Team& team, const std::vector<std::string>& words) {
  const auto show = [&](const std::string& text) {
    if (team.is_root()) std::cout << text;
    return ExitCode::done;
  };
  const auto commands = all_commands();
  if (words.empty()) throw Refused("name a command\n\n{}", program_help(commands));
  if (asks_for_help(words[0])) return show(program_help(commands));
  if (words[0] == "--version") return show(version_text(mpi::library_version()));
  if (words[0] == "--reference") return show(reference(commands, words.size() == 2 ? words[1] : ""));

  const Command& command = find_command(commands, words[0]);
  const std::vector<std::string> rest(words.begin() + 1, words.end());
  if (std::any_of(rest.begin(), std::find(rest.begin(), rest.end(), "--"), asks_for_help))
    return show(command_help(command));
  Arguments arguments;
  if (const auto failure = attempt([&] { arguments = parse_arguments(command.options, rest); }))
    throw Refused("{} (see ringfold {} --help)", failure->message, command.name);
  apply_options(command.options, arguments);
  team.together(simd::choose_target);
  return command.run(team, arguments);
}

}  // namespace
}  // namespace ringfold::cli

int main(int argc, char** argv) {
  using namespace ringfold;
  const std::vector<std::string> words(argv + 1, argv + argc);
  h5::start_library();
  cli::install_signal_handlers(mpi::is_first_rank());
  const auto body = [&words](job::Team& team) {
    const ExitCode code = cli::dispatch(team, words);
    if (!std::cout.flush()) throw Failed("cannot write to standard output");
    return code;
  };
  return mpi::run_program(body,
                          [](const std::string& message) { cli::print_line("ringfold: error: " + message); });
}
