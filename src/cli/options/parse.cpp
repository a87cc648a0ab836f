#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/options/options.hpp"

namespace ringfold::cli {
namespace {

namespace po = boost::program_options;

std::vector<po::option> split_words(const Options& table, const std::vector<std::string>& words) {
  po::options_description description;
  for (const auto& option : table) {
    if (option.is_heading()) continue;
    if (option.value.empty()) {
      description.add_options()(option.name.c_str(), "");
    } else {
      description.add_options()(option.name.c_str(), po::value<std::string>());
    }
  }
  constexpr int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(words)
        .options(description)
        .style(style)
        .allow_unregistered()
        .run()
        .options;
  } catch (const po::error& error) {
    throw Refused(error.what());
  }
}

/// In `--radial-range 5 45`, the 45 would be taken for a file.
void refuse_second_number(const Option& option, const std::string& value, const std::string& next) {
  if (!to_number(value) || !to_number(next) || file_exists(next)) return;
  const auto mark = option.value.find_first_of(":,");
  throw Refused("--{} takes one word, {}, but {} is followed by {}; {}", option.long_name(), option.value,
                value, next,
                mark == std::string::npos ? "give one number"
                                          : fmt::format("write {}{}{}", value, option.value[mark], next));
}

}  // namespace

Arguments parse_arguments(const Options& table, const std::vector<std::string>& words) {
  Arguments arguments;
  const Option* previous = nullptr;
  for (const auto& parsed : split_words(table, words)) {
    const std::string value = parsed.value.empty() ? "" : parsed.value.front();
    if (parsed.string_key.empty()) {
      if (previous != nullptr) refuse_second_number(*previous, arguments.options.back().second, value);
      previous = nullptr;
      arguments.operands.push_back(value);
      continue;
    }
    if (parsed.string_key.starts_with('-')) {
      throw Refused("there is no option {}; long names take two dashes", parsed.original_tokens.at(0));
    }
    const Option& option = find_option(table, parsed.string_key);
    // Otherwise "-o --overwrite" would write a file of that name.
    const bool took_next_option = parsed.original_tokens.size() > 1 && value.starts_with("--");
    if (!option.value.empty() && (value.empty() || took_next_option)) {
      throw Refused("--{} needs a value: {}", parsed.string_key, option.value);
    }
    option.check_choice(value);
    arguments.options.emplace_back(parsed.string_key, value);
    previous = &option;
  }
  return arguments;
}

}  // namespace ringfold::cli
