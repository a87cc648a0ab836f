#include "cli/help.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "cli/options/options.hpp"

namespace ringfold::cli {
namespace {

constexpr std::array<std::pair<ExitCode, const char*>, 5> exit_codes{{
    {ExitCode::done, "Done."},
    {ExitCode::failed, "Failed."},
    {ExitCode::refused, "The input or the options were refused, and nothing was written."},
    {ExitCode::skipped_frames, "Done, with skipped frames."},
    {ExitCode::interrupted, "Interrupted. The same command with --resume finishes the work."},
}};

/// A command with its options sorted for a page that holds all commands.
struct Section {
  const Command& command;
  Options own;
  std::vector<std::string> shared;  ///< The names of those that `integrate` explains in the same words.
};

/// `integrate` comes first.
std::vector<Section> sections_of(const std::vector<Command>& commands) {
  const auto& first = *std::find_if(commands.begin(), commands.end(),
                                    [](const Command& command) { return command.name == "integrate"; });
  std::vector<Section> sections{{first, first.options, {}}};
  for (const auto& command : commands) {
    if (&command == &first) continue;
    Section section{command, {}, {}};
    for (const auto& option : command.options) {
      if (option.is_heading()) continue;
      if (std::any_of(first.options.begin(), first.options.end(), [&option](const Option& other) {
            return other.name == option.name && other.help == option.help;
          })) {
        section.shared.push_back("--" + option.long_name());
      } else {
        section.own.push_back(option);
      }
    }
    sections.push_back(section);
  }
  return sections;
}

/// Puts a backslash before each of the characters in `special`.
std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

/// One line of text. The zero-width "\&" keeps a leading dot from being read as a request.
std::string roff(std::string_view text) { return fmt::format("\\&{}\n", escaped(text, "\\-")); }

std::string man_section(const Section& section) {
  const Command& command = section.command;
  std::string text = fmt::format(".SS {}{}", roff(usage_line(command)), roff(command.summary));
  for (const auto& option : section.own) {
    text += option.is_heading()
                ? ".PP\n.I " + roff(option.help)
                : fmt::format(".TP\n.B {}{}", roff(option_label(option)), roff(option_help(option)));
  }
  if (!section.shared.empty()) text += ".PP\n" + roff("As for integrate: " + join(section.shared, ", "));
  for (const auto& example : command.examples) text += fmt::format(".PP\n.EX\n{}.EE\n", roff(example));
  return text;
}

/// Arms of a `case` on "COMMAND PREVIOUS-WORD".
std::string completion_arms(const Command& command) {
  std::string arms;
  const auto actions = Option{"", split(command.operands, ' ').front(), ""}.choices();
  if (!actions.empty())
    arms += fmt::format("    '{} {}') words='{}' ;;\n", command.name, command.name, join(actions, " "));
  std::string names = "--help";
  for (const auto& option : command.options) {
    if (option.is_heading()) continue;
    names += " --" + option.long_name();
    const auto choices = option.choices();
    if (choices.empty()) continue;
    arms +=
        fmt::format("    '{} --{}') words='{}' ;;\n", command.name, option.long_name(), join(choices, " "));
  }
  return fmt::format("{}    '{} '*) [[ $2 == -* ]] && words='{}' ;;\n", arms, command.name, names);
}

std::string markdown_section(const Section& section) {
  const Command& command = section.command;
  std::string text =
      fmt::format("\n## {}\n\n{}\n\n```text\n{}\n```\n", command.name, command.summary, usage_line(command));
  for (const auto& option : section.own) {
    if (option.is_heading()) text += fmt::format("\n### {}\n", option.help);
    if (option.is_heading() || &option == section.own.data()) text += "\n| option | meaning |\n|---|---|\n";
    if (option.is_heading()) continue;
    text += fmt::format("| `{}` | {} |\n", escaped(option_label(option), "|"),
                        escaped(option_help(option), "|*<"));
  }
  if (!section.shared.empty())
    text += fmt::format("\nAs for `integrate`: `{}`.\n", join(section.shared, "`, `"));
  if (command.examples.empty()) return text;
  return fmt::format("{}\n<!-- not run: the files are the reader's own -->\n```sh\n{}\n```\n", text,
                     join(command.examples, "\n"));
}

}  // namespace

std::string man_page(const std::vector<Command>& commands) {
  std::string text = fmt::format(".TH RINGFOLD 1 \"\" \"ringfold {}\"\n{}", version(), R"(.nh
.ad l
.SH NAME
ringfold \- turn stacks of X-ray detector frames into diffraction patterns
.SH SYNOPSIS
[mpirun \-n N]
.B ringfold
COMMAND [options]
.SH COMMANDS
)");
  for (const auto& section : sections_of(commands)) text += man_section(section);
  text += ".SH EXIT STATUS\n";
  for (const auto& [code, meaning] : exit_codes)
    text += fmt::format(".TP\n.B {}\n{}", static_cast<int>(code), roff(meaning));
  return text + ".SH SEE ALSO\nThe manual, in share/doc/ringfold under the installation's prefix.\n";
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::string names = "--help --version";
  std::string arms;
  for (const auto& command : commands) {
    names += " " + command.name;
    arms += completion_arms(command);
  }
  return fmt::format("{}{}  esac\n  ((COMP_CWORD == 1)) && words='{}{}", R"(# shellcheck shell=bash
# Where no word fits, bash completes file names.
_ringfold() {
  local words=
  case "${COMP_WORDS[1]} $3" in
)",
                     arms, names, R"('
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}
complete -o default -F _ringfold ringfold
)");
}

std::string markdown_page(const std::vector<Command>& commands) {
  std::string text = R"(<!-- Made by: build/ringfold --reference markdown > docs/options.md -->
# Commands and options

`ringfold COMMAND --help` and `man ringfold` show the same text. A value follows its option after a space or
`=`, and may be negative. Names cannot be abbreviated. Where an option that is not repeatable is given twice,
the last value holds. Errors and progress go to standard error.

| exit code | meaning |
|---|---|
)";
  for (const auto& [code, meaning] : exit_codes)
    text += fmt::format("| {} | {} |\n", static_cast<int>(code), meaning);
  for (const auto& section : sections_of(commands)) text += markdown_section(section);
  return text;
}

}  // namespace ringfold::cli
