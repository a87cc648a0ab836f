#include "cli/help.hpp"

#include <sstream>
#include "base/text.hpp"
#include "cli/options/options.hpp"
#include "compute/kernel/engine.hpp"
#include "io/h5/handle.hpp"

namespace ringfold::cli {
namespace {

constexpr std::size_t page_width = 100;

/// `label`, then `text` wrapped in a column that starts at `indent`.
std::string two_columns(const std::string& label, const std::string& text, std::size_t indent) {
  std::string lines;
  std::string line = "  " + label;
  const auto end_line = [&] {
    lines += line + '\n';
    line.clear();
  };
  if (line.size() + 2 > indent) end_line();
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (line.size() > indent && line.size() + 1 + word.size() > page_width) end_line();
    line.resize(std::max(line.size() + 1, indent), ' ');
    line += word;
  }
  end_line();
  return lines;
}

}  // namespace

std::string usage_line(const Command& command) {
  return fmt::format("ringfold {}{}{}{}", command.name, command.operands.empty() ? "" : " ", command.operands,
                     command.options.empty() ? "" : " [options]");
}

std::string option_label(const Option& option) {
  const auto letter = option.name.substr(std::min(option.long_name().size() + 1, option.name.size()));
  return fmt::format("{}--{}{}{}", letter.empty() ? "" : "-" + letter + ", ", option.long_name(),
                     option.value.empty() ? "" : " ", option.value);
}

std::string option_help(const Option& option) {
  const bool says_so = option.help.find("epeat") != std::string::npos;
  return option.help + (option.is(Option::repeatable) && !says_so ? " (repeatable)" : "");
}

std::string program_help(const std::vector<Command>& commands) {
  std::string text =
      "Turns stacks of X-ray detector frames into diffraction patterns.\n\n"
      "Usage: [mpirun -n N] ringfold COMMAND [options]\n"
      "       ringfold COMMAND --help\n"
      "       ringfold --version\n"
      "       ringfold --srun-mpi    (prints the value for srun's --mpi)\n"
      "       ringfold --reference man|bash-completion|markdown|slurm\n\nCommands:\n";
  for (const auto& command : commands) text += two_columns(command.name, command.summary, 14);
  return text +
         "\nExamples:\n"
         "  ringfold simulate --scene powder --frames 16 -o stack.h5\n"
         "  mpirun -n 2 ringfold integrate stack.h5 --poni stack.poni -o out.h5\n"
         "  ringfold plot out.h5 -o out.png\n";
}

std::string command_help(const Command& command) {
  std::string text = fmt::format("{}\n\nUsage: {}\n", command.summary, usage_line(command));
  if (!command.options.empty() && !command.options[0].is_heading()) text += "\nOptions:\n";
  for (const auto& option : command.options)
    text += option.is_heading() ? fmt::format("\n{}:\n", option.help)
                                : two_columns(option_label(option), option_help(option), 30);
  if (!command.examples.empty()) text += "\nExamples:\n";
  for (const auto& example : command.examples) text += fmt::format("  {}\n", example);
  return text;
}

std::string version_text(const std::string& mpi_version) {
  return fmt::format("ringfold {}\nMPI:  {}\nHDF5: {}\nSIMD: {} (in use: {})\n", version(), mpi_version,
                     h5::library_version(), join(kernel::simd_targets(), " "), kernel::simd_target());
}

}  // namespace ringfold::cli
