#include <algorithm>
#include <iostream>

#include "base/text.hpp"
#include "cli/campaign/relaunch.hpp"
#include "cli/console.hpp"
#include "cli/help.hpp"
#include "cli/signals.hpp"
#include "compute/simd/targets.hpp"
#include "io/h5/handle.hpp"
#include "job/team/launch.hpp"

#ifdef RINGFOLD_MPI
#include "mpi/session.hpp"
#endif

namespace ringfold {
namespace {

int run_alone(const std::function<ExitCode(job::Team&)>& body, void (*print_error)(const std::string&)) {
  job::Team alone;
  ExitCode code = ExitCode::done;
  const auto failure = attempt([&] { code = body(alone); });
  if (failure) print_error(failure->message);
  return static_cast<int>(failure ? failure->code : code);
}

}  // namespace

#ifndef RINGFOLD_MPI
namespace mpi {

bool is_first_rank() { return true; }
std::string library_version() { return "none"; }
constexpr auto run_program = run_alone;

}  // namespace mpi
#endif
}  // namespace ringfold

namespace ringfold::cli {
namespace {

bool is_help(const std::string& word) { return word == "--help" || word == "-h"; }

bool asks_for_help(const std::vector<std::string>& words) {
  return std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"), is_help);
}

bool needs_ranks(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  const auto shares_work = [&](const Command& one) { return one.name == words[0] && !is_serial(one); };
  return !words.empty() && !asks_for_help(words) &&
         std::any_of(commands.begin(), commands.end(), shares_work);
}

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
  if (format == "slurm") return campaign::relaunch_function();
  throw Refused("--reference takes man|bash-completion|markdown|slurm");
}

/// Processes that MPI has not joined may be a task farm, so they only get a warning until they meet.
ExitCode run_command(job::Team& team, const Command& command, const Arguments& arguments) {
  const std::string mismatch = job::launch_mismatch(team.size(), mpi::library_version());
  if (mismatch.empty() || is_serial(command)) return command.run(team, arguments);
  if (team.is_root()) print_notice("warning: " + mismatch);
  try {
    return command.run(team, arguments);
  } catch (const Error& error) {
    const auto is_named_output = [&](const auto& option) {
      return option.first == "output" &&
             std::string_view(error.what()).find(option.second) != std::string::npos;
    };
    if (std::none_of(arguments.options.begin(), arguments.options.end(), is_named_output)) throw;
    throw Error(
        error.exit_code(),
        fmt::format("{}. If the launcher's other processes have the same output, that is the cause: {}",
                    error.what(), mismatch));
  }
}

ExitCode dispatch(job::Team& team, const std::vector<Command>& commands,
                  const std::vector<std::string>& words) {
  const auto show = [](const std::string& text) {
    std::cout << text;
    return ExitCode::done;
  };
  if (words.empty()) throw Refused("name a command\n\n{}", program_help(commands));
  if (is_help(words[0])) return show(program_help(commands));
  if (words[0] == "--version") return show(version_text(mpi::library_version()));
  if (words[0] == "--srun-mpi") return show(job::srun_plugin() + "\n");
  if (words[0] == "--reference") return show(reference(commands, words.size() == 2 ? words[1] : ""));

  const Command& command = find_command(commands, words[0]);
  const std::vector<std::string> rest(words.begin() + 1, words.end());
  if (asks_for_help(rest)) return show(command_help(command));
  Arguments arguments;
  if (const auto failure = attempt([&] { arguments = parse_arguments(command.options, rest); }))
    throw Refused("{} (see ringfold {} --help)", failure->message, command.name);
  apply_options(command.options, arguments);
  team.together(simd::choose_target);
  return run_command(team, command, arguments);
}

}  // namespace
}  // namespace ringfold::cli

int main(int argc, char** argv) {
  using namespace ringfold;
  const std::vector<std::string> words(argv + 1, argv + argc);
  h5::start_library();
  cli::install_signal_handlers(mpi::is_first_rank());
  const auto commands = cli::all_commands();
  const auto body = [&](job::Team& team) {
    const ExitCode code = cli::dispatch(team, commands, words);
    if (!std::cout.flush()) throw Failed("cannot write to standard output");
    return code;
  };
  const auto print_error = [](const std::string& message) { cli::print_line("ringfold: error: " + message); };
  if (cli::needs_ranks(commands, words)) return mpi::run_program(body, print_error);
  return mpi::is_first_rank() ? run_alone(body, print_error) : 0;
}
