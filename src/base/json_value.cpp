#include "base/json_value.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace ringfold {
namespace {

using Json = nlohmann::ordered_json;

/// Looking up a key, and copying a value while its parent grows, take time and stack with these.
constexpr int max_depth = 32;
constexpr int max_keys = 20000;

/// Python writes NaN and Infinity bare, which is not JSON.
std::string quote_non_finite(std::string_view text) {
  std::string result;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t bare = 0;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(word)) bare = word.size();
    }
    const std::size_t step = bare > 0 ? bare : in_string && text[0] == '\\' && text.size() > 1 ? 2 : 1;
    if (text[0] == '"') in_string = !in_string;
    if (bare > 0) result += '"';
    result += text.substr(0, step);
    if (bare > 0) result += '"';
    text.remove_prefix(step);
  }
  return result;
}

/// Whether the number that ends before `end` follows a digit and a comma.
bool follows_decimal_comma(std::string_view text, std::size_t end) {
  const auto comma = text.substr(0, end).find_last_not_of("0123456789eE+-");
  return comma != std::string_view::npos && comma > 0 && comma + 1 < end && text[comma] == ',' &&
         std::isdigit(static_cast<unsigned char>(text[comma - 1])) != 0;
}

std::string without_error_id(const std::string& message) { return message.substr(message.find("] ") + 2); }

}  // namespace

struct JsonValue::Node {
  std::shared_ptr<const Json> document;
  const Json* value = nullptr;
  std::string name;
  std::string path;

  Node child(const Json& member, const std::string& step) const {
    return {document, &member, name, path + step};
  }
};

JsonValue::JsonValue(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

JsonValue JsonValue::parse(std::string_view text, const std::string& name) {
  const std::string strict = quote_non_finite(text);
  int keys = 0;
  const auto check_size = [&](int depth, Json::parse_event_t event, const Json& /*value*/) {
    if (depth > max_depth || (event == Json::parse_event_t::key && ++keys > max_keys))
      throw Refused("{}: JSON with more than {} levels or {} keys; check that it is the right file", name,
                    max_depth, max_keys);
    return true;
  };
  try {
    const auto document = std::make_shared<const Json>(Json::parse(strict, check_size, true, true));
    return JsonValue(Node{document, document.get(), name, ""});
  } catch (const Json::parse_error& error) {
    throw Refused("{}: not valid JSON: {}{}", name, without_error_id(error.what()).substr(0, 300),
                  follows_decimal_comma(strict, error.byte) ? "; write a point for the decimal comma" : "");
  } catch (const Json::exception& error) {
    throw Refused("{}: not valid JSON: {}", name, without_error_id(error.what()).substr(0, 300));
  }
}

bool JsonValue::is_null() const { return node_->value->is_null(); }
bool JsonValue::is_text() const { return node_->value->is_string(); }
bool JsonValue::is_list() const { return node_->value->is_array(); }
bool JsonValue::is_object() const { return node_->value->is_object(); }

double JsonValue::number() const {
  if (is_text()) return parse_number(text(), place());
  if (!node_->value->is_number()) refuse_kind("a number");
  return node_->value->get<double>();
}

double JsonValue::finite_number() const {
  if (!std::isfinite(number())) refuse_kind("a finite number");
  return number();
}

Index JsonValue::integer() const {
  const double value = number();
  if (!(std::abs(value) < 0x1p53) || value != std::floor(value)) refuse_kind("a whole number");
  return static_cast<Index>(value);
}

bool JsonValue::boolean() const {
  if (node_->value->is_boolean()) return node_->value->get<bool>();
  const std::string word = is_text()                   ? lower_case(trim(text()))
                           : node_->value->is_number() ? number_text(number())
                                                       : "";
  if (word != "true" && word != "1" && word != "false" && word != "0") refuse_kind("true or false");
  return word == "true" || word == "1";
}

std::string JsonValue::text() const {
  if (!is_text()) refuse_kind("text in quotes");
  return node_->value->get<std::string>();
}

std::vector<JsonValue> JsonValue::list() const {
  if (!is_list()) refuse_kind("a list in [brackets]");
  std::vector<JsonValue> items;
  for (const Json& item : *node_->value)
    items.push_back(JsonValue(node_->child(item, fmt::format("[{}]", items.size()))));
  return items;
}

std::vector<JsonValue> JsonValue::pair() const {
  auto items = list();
  if (items.size() != 2)
    refuse("expected two values, found {}{}", items.size(),
           items.size() > 2 ? "; is there a decimal comma?" : "");
  return items;
}

std::vector<std::string> JsonValue::keys() const {
  if (!is_object()) refuse_kind("an object in {braces}");
  std::vector<std::string> names;
  for (const auto& member : node_->value->items()) names.push_back(lower_case(trim(member.key())));
  return names;
}

std::vector<std::pair<std::string, JsonValue>> JsonValue::members() const {
  if (!is_object()) refuse_kind("an object in {braces}");
  std::vector<std::pair<std::string, JsonValue>> all;
  for (const auto& member : node_->value->items())
    all.emplace_back(member.key(),
                     JsonValue(node_->child(member.value(), "." + member.key().substr(0, 100))));
  return all;
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  if (!is_object()) refuse_kind("an object in {braces}");
  const std::string wanted = lower_case(key);
  std::optional<JsonValue> found;
  for (const auto& member : node_->value->items()) {
    const Json& value = member.value();
    if (lower_case(trim(member.key())) != wanted || value.is_null()) continue;
    if (value.is_string() && value.get_ref<const std::string&>().empty()) continue;
    found = JsonValue(node_->child(
        value, fmt::format("{}{}", node_->path.empty() ? "" : ".", member.key().substr(0, 100))));
  }
  return found;
}

JsonValue JsonValue::at(std::string_view key) const {
  if (auto value = find(key)) return *value;
  refuse("\"{}\" is missing or empty; give it a value", key);
}

void JsonValue::expect_keys(const std::vector<std::string>& known) const {
  std::vector<std::string> unknown;
  for (const std::string& key : keys()) {
    if (std::find(known.begin(), known.end(), key) == known.end() && find(key)) unknown.push_back(key);
    if (unknown.size() == 20) break;
  }
  if (unknown.empty()) return;
  const std::string hint = unknown.size() == 1 ? suggestion(unknown[0], known) : "";
  for (std::string& key : unknown) key = in_quotes(key);
  refuse("{}{}, which might change the result{}", unknown.size() == 1 ? "unknown key " : "unknown keys ",
         join(unknown, ", "), hint.empty() ? "; correct or remove what is unknown" : hint);
}

std::string JsonValue::place() const {
  return node_->path.empty() ? node_->name : node_->name + ": " + node_->path;
}

void JsonValue::refuse_kind(std::string_view expected) const {
  refuse("expected {}, found {}", expected,
         is_list()     ? "a list"
         : is_object() ? "an object"
                       : in_quotes(is_text() ? node_->value->get<std::string>() : node_->value->dump()));
}

}  // namespace ringfold
