// Options, and the only place where they have names. A table is bound to the typed value that it fills in,
// and parsing, --help, the man page, completion and manifests all come from it.
#pragma once

#include <algorithm>

#include "base/error.hpp"
#include "base/types.hpp"

namespace ringfold::cli {

/// An option's value as it was typed. The readers throw Refused.
struct Value {
  std::string text;
  std::string option;  ///< "--npt", which starts a refusal.

  double number() const;
  double finite() const;
  Index integer(Index least = INT64_MIN, Index most = INT64_MAX) const;
  /// Two numbers. An empty side is taken from `otherwise`, if that is given.
  Interval pair(char separator = ':', std::optional<Interval> otherwise = {}) const;

  /// The enumerator whose word this is.
  template <class Enum>
  Enum one_of(std::span<const std::string_view> words) const {
    return static_cast<Enum>(std::find(words.begin(), words.end(), text) - words.begin());
  }
};

struct Option {
  enum Trait : unsigned {
    path = 1,  ///< The value names a file, so a manifest may build it from a dataset's name.
    repeatable = 2,
    set_by_campaign = 4,
  };
  std::string name;  ///< Without dashes; "output,o" adds a short form. Empty for a heading.
  std::string
      value;  ///< What to call the value ("N", "FILE"), or its choices ("full|bbox|no"). Empty: a switch.
  std::string help;
  std::function<void(const Value&)> set{};
  unsigned traits = 0;

  bool is(Trait trait) const { return (traits & trait) != 0; }
  bool is_heading() const { return name.empty(); }
  std::string long_name() const { return name.substr(0, name.find(',')); }
  /// The values that it takes; empty when it takes any.
  std::vector<std::string> choices() const;
  void check_choice(std::string_view given) const;
};
using Options = std::vector<Option>;

inline Option heading(const std::string& title) { return {"", "", title}; }

/// The usual ways to set something.
std::function<void(const Value&)> store(std::string& text);
std::function<void(const Value&)> store(bool& flag, bool to = true);
std::function<void(const Value&)> store(std::vector<std::string>& texts);
std::function<void(const Value&)> store(std::vector<Slice>& slices);

/// What the user gave, on a command line or in a manifest.
struct Arguments {
  std::vector<std::string> operands;
  NamedTexts options{};  ///< Long name and value, in the order given. A switch has an empty value.

  void fields(auto& visit) { visit(operands, options); }
};

/// Throws Refused, with the nearest name, when the table has no option `name`.
const Option& find_option(const Options& table, std::string_view name);

/// Sorts the words after a command's name into options and operands. Throws Refused for an option or a
/// choice that `table` lacks. Names are never abbreviated: a new option would change what a script means.
Arguments parse_arguments(const Options& table, const std::vector<std::string>& words);

/// Sets the options in the order of the table. Of one that is not repeatable, the last value counts.
void apply_options(const Options& table, const Arguments& arguments);

}  // namespace ringfold::cli
