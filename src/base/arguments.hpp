// Options as the user gave them, on a command line or in a campaign manifest.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ringfold {

/// One row of an option table. Parsing, --help, the man page and completion all come from these.
struct Option {
  enum class Kind {
    plain,
    path,  ///< The value names a file, so a manifest may build it from a dataset's name.
  };
  std::string name;  ///< Without dashes; "output,o" adds a short form.
  std::string
      value;  ///< What to call the value ("N", "FILE"), or its choices ("full|bbox|no"). Empty: a switch.
  std::string help;
  Kind kind = Kind::plain;
  bool repeatable = false;
};

struct Arguments {
  std::vector<std::string> positional;
  /// Long name and value, in the order given. A switch has an empty value. Defaults are not filled in.
  std::vector<std::pair<std::string, std::string>> options;

  std::vector<std::string> all(std::string_view name) const {
    std::vector<std::string> values;
    for (const auto& [key, value] : options) {
      if (key == name) values.push_back(value);
    }
    return values;
  }
  std::optional<std::string> last(std::string_view name) const {
    auto values = all(name);
    return values.empty() ? std::nullopt : std::optional(std::move(values.back()));
  }
  bool has(std::string_view name) const { return last(name).has_value(); }
  void fields(auto& visit) { visit(positional, options); }
};

}  // namespace ringfold
