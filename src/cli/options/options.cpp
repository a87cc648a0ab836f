#include "cli/options/options.hpp"

#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/frames/selection.hpp"

namespace ringfold::cli {

double Value::number() const { return parse_number(text, option); }

double Value::finite() const {
  if (!std::isfinite(number()))
    throw Refused("{}: expected a finite number, found {}", option, in_quotes(text));
  return number();
}

Index Value::integer(Index least, Index most) const {
  return limits::within(parse_integer(text, option), least, most, option);
}

Interval Value::pair(char separator, std::optional<Interval> otherwise) const {
  const std::vector<std::string> sides = split(text, separator);
  if (sides.size() != 2)
    throw Refused("{}: expected two numbers as A{}B, found {}", option, separator, in_quotes(text));
  const auto side = [&](const std::string& word, double Interval::*end) {
    return !otherwise           ? Value{word, option}.finite()
           : trim(word).empty() ? *otherwise.*end
                                : parse_number(word, option);
  };
  return {side(sides[0], &Interval::low), side(sides[1], &Interval::high)};
}

std::vector<std::string> Option::choices() const {
  // Capitals mark a placeholder, as in "F.h5|F.zarr".
  const bool has_choices = value.find('|') != std::string::npos && lower_case(value) == value;
  return has_choices ? split(value, '|') : std::vector<std::string>{};
}

void Option::check_choice(std::string_view given) const {
  const auto known = choices();
  if (known.empty() || std::find(known.begin(), known.end(), given) != known.end()) return;
  throw Refused("--{} takes {}, not '{}'{}", long_name(), value, given, suggestion(given, known));
}

std::function<void(const Value&)> store(std::string& text) {
  return [&](const Value& value) { text = value.text; };
}
std::function<void(const Value&)> store(bool& flag, bool to) {
  return [&flag, to](const Value&) { flag = to; };
}
std::function<void(const Value&)> store(std::vector<std::string>& texts) {
  return [&](const Value& value) { texts.push_back(value.text); };
}
std::function<void(const Value&)> store(std::vector<Slice>& slices) {
  return [&](const Value& value) { slices = io::parse_slices(value.text, value.option); };
}

const Option& find_option(const Options& table, std::string_view name) {
  std::vector<std::string> names;
  for (const Option& option : table) {
    if (!option.is_heading() && names.emplace_back(option.long_name()) == name) return option;
  }
  throw Refused("there is no option --{}{}", name, suggestion(name, names, "--"));
}

void apply_options(const Options& table, const Arguments& arguments) {
  for (const Option& option : table) {
    std::vector<Value> values;
    for (const auto& [name, text] : arguments.options) {
      if (name == option.long_name()) values.push_back({text, "--" + name});
    }
    for (const Value& value : values) {
      if (option.is(Option::repeatable) || &value == &values.back()) option.set(value);
    }
  }
}

}  // namespace ringfold::cli
