// JSON that people wrote or edited, read with errors that name the file and the key.
#pragma once

#include <memory>

#include "base/error.hpp"
#include "base/types.hpp"

namespace ringfold {

/// A value in a document, which it keeps alive. An accessor throws Refused if the value is of another kind.
class JsonValue {
 public:
  /// Also takes Python's NaN and Infinity, and comments. `name` starts every message.
  static JsonValue parse(std::string_view text, const std::string& name);

  bool is_null() const;
  bool is_text() const;
  bool is_list() const;
  bool is_object() const;

  /// Numbers and truth values may be in quotes.
  double number() const;
  double finite_number() const;
  Index integer() const;
  bool boolean() const;
  std::string text() const;
  std::vector<JsonValue> list() const;
  /// A list of exactly two.
  std::vector<JsonValue> pair() const;

  /// An object's keys in lower case, in the order of the file.
  std::vector<std::string> keys() const;
  /// With the keys as they are written.
  std::vector<std::pair<std::string, JsonValue>> members() const;
  /// Ignores letter case. Nothing where the key is absent, null or "".
  std::optional<JsonValue> find(std::string_view key) const;
  JsonValue at(std::string_view key) const;
  /// Refuses keys that have a value and are not in `known`, which is in lower case.
  void expect_keys(const std::vector<std::string>& known) const;

  /// "a.json: outputs[1].unit"
  std::string place() const;

  template <class... Values>
  [[noreturn]] void refuse(fmt::format_string<const Values&...> cause, const Values&... values) const {
    throw Refused("{}: {}", place(), fmt::format(cause, values...));
  }

 private:
  struct Node;
  explicit JsonValue(Node node);
  [[noreturn]] void refuse_kind(std::string_view expected) const;

  std::shared_ptr<const Node> node_;
};

}  // namespace ringfold
