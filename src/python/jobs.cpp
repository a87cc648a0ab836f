// Whole jobs are the program's own commands. What those would print goes to Python instead.
#include <iostream>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "io/h5/handle.hpp"
#include "job/team/threads.hpp"
#include "python/binding.hpp"

namespace ringfold::python {
namespace {

/// Of the job that this thread has started. A job's other threads have none.
thread_local const Observer* job_observer = nullptr;
thread_local std::string job_summary;

cli::Command command_named(const std::string& name) {
  for (cli::Command& command : cli::all_commands()) {
    if (command.name == name) return std::move(command);
  }
  throw Refused("there is no command '{}'", name);
}

nb::list options_of(const std::string& name) {
  nb::list options;
  for (const cli::Option& option : command_named(name).options) {
    if (!option.is_heading())
      options.append(
          nb::make_tuple(option.long_name(), option.value, option.help, option.is(cli::Option::repeatable)));
  }
  return options;
}

/// Returns what the command says at its end.
nb::str run_command(const std::string& name, const std::vector<nb::bytes>& given, int threads,
                    nb::handle on_progress) {
  std::vector<std::string> words(given.size());
  std::transform(given.begin(), given.end(), words.begin(), text_of);
  job_summary.clear();
  run_observed(on_progress, [&](const Observer& observer) {
    job_observer = &observer;
    job::run_threads(threads, [&](job::Team& team) {
      const cli::Command command = command_named(name);
      cli::Arguments arguments;
      team.together([&] {
        h5::start_library();
        arguments = cli::parse_arguments(command.options, words);
        cli::apply_options(command.options, arguments);
      });
      command.run(team, arguments);
    });
    std::cout.flush();
  });
  return to_python(job_summary);
}

}  // namespace

void bind_jobs(nb::module_& module) {
  module.def("options_of", options_of);
  module.def("run_command", run_command, nb::arg("name"), nb::arg("words"), nb::arg("threads"),
             nb::arg("on_progress").none());
}

}  // namespace ringfold::python

namespace ringfold::cli {

Observer console_observer() { return python::job_observer != nullptr ? *python::job_observer : Observer{}; }
void print_line(const std::string& text) { python::job_summary += text + "\n"; }
void print_notice(const std::string& text) { console_observer().notice(text); }

void print_notices(const Notices& notices) {
  for (const std::string& notice : notices) print_notice(notice);
}

/// The allocator is the interpreter's to tune.
void keep_freed_memory() {}

}  // namespace ringfold::cli
