#include "cli/campaign/manifest.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/text.hpp"
#include "cli/options/export_options.hpp"

namespace ringfold::campaign {
namespace {

using nlohmann::json;

constexpr int format_version = 1;
constexpr int deepest_nesting = 16;

json parse_json(std::string_view text) {
  // The library would let the last of two equal keys win without a word.
  std::vector<std::set<std::string>> keys;
  const auto check = [&keys](int depth, json::parse_event_t event, const json& value) {
    if (depth > deepest_nesting) throw Refused("it is nested too deeply to be a manifest");
    if (event == json::parse_event_t::object_start) keys.emplace_back();
    if (event == json::parse_event_t::object_end) keys.pop_back();
    if (event == json::parse_event_t::key && !keys.back().insert(value.get<std::string>()).second)
      throw Refused("the key {} is given twice; put several values in a list", value.dump());
    return true;
  };
  try {
    return json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const json::exception& error) {
    const std::string_view message = error.what();
    throw Refused("it is not valid JSON:{}", message.substr(message.find(']') + 1));
  }
}

const json& as_object(const json& value, std::string_view what) {
  if (!value.is_object()) throw Refused("{} must be an object: {{\"key\": value, ...}}", what);
  return value;
}

const json& as_list(const json& value, std::string_view what) {
  if (!value.is_array()) throw Refused("{} must be a list: [..., ...]", what);
  return value;
}

void check_keys(const json& object, const std::vector<std::string>& known, std::string_view what) {
  for (const auto& item : as_object(object, what).items()) {
    if (item.key() == "comment" || std::find(known.begin(), known.end(), item.key()) != known.end()) continue;
    throw Refused("{} takes {} but not {}{}", what, join(known, ", "), in_quotes(item.key()),
                  suggestion(item.key(), known));
  }
}

std::string as_text(const json& value, std::string_view what) {
  if (value.is_number()) return value.dump();
  if (!value.is_string()) throw Refused("\"{}\" must be a text or a number", what);
  auto text = value.get<std::string>();
  if (text.empty() || std::any_of(text.begin(), text.end(), [](unsigned char code) { return code < ' '; }))
    throw Refused("\"{}\" must be one line of text, not {}", what, in_quotes(text));
  return text;
}

std::vector<std::string> as_texts(const json& value, std::string_view what) {
  if (!value.is_array()) return {as_text(value, what)};
  std::vector<std::string> texts;
  for (const auto& element : value) texts.push_back(as_text(element, what));
  return texts;
}

std::string text_or(const json& object, const char* key, const std::string& fallback) {
  return object.contains(key) ? as_text(object[key], key) : fallback;
}

std::vector<std::string> as_values(const json& value, std::string_view name) {
  if (value.is_null() || value == false) return {};
  return value == true ? std::vector<std::string>{""} : as_texts(value, name);
}

Settings settings_in(const json& owner, const Options& table) {
  Settings settings;
  if (!owner.contains("options")) return settings;
  for (const auto& item : as_object(owner["options"], "\"options\"").items()) {
    const auto& name = item.key();
    const Option& option = find_setting(table, name);
    const auto& values = settings[name] = as_values(item.value(), name);
    if (values.size() > 1 && !option.is(Option::repeatable))
      throw Refused("\"{}\" takes one value, not a list", name);
    for (const auto& value : values) {
      if (value.empty() != option.value.empty()) {
        throw Refused("\"{}\" takes {}", name, option.value.empty() ? "true or false" : option.value);
      }
      option.check_choice(value);
    }
  }
  return settings;
}

/// A path, an object of options, or a list of these.
std::vector<Settings> parse_exports(const json& value) {
  exports::Request unused;
  const Options table = cli::export_options(unused);
  std::vector<Settings> all;
  if (value.is_null()) return all;
  for (json one : value.is_array() ? value : json::array({value})) {
    if (!one.is_object()) one = json{{"output", one}};
    const std::string output = text_or(one, "output", "");
    if (output.empty()) throw Refused(R"(each of "export" needs "output", such as "xy/{name}.xye")");
    one.erase("output");
    one.erase("comment");
    all.push_back(settings_in(json{{"options", one}}, table));
    all.back()["output"] = {output};
  }
  return all;
}

Entry parse_entry(const json& object, const Entry& shared, const Options& table) {
  check_keys(object, {"glob", "table", "input", "name", "output", "options", "export"}, "a dataset");
  Entry entry;
  entry.glob = text_or(object, "glob", "");
  entry.table = text_or(object, "table", "");
  if (object.contains("input")) entry.inputs = as_texts(object["input"], "input");
  if (int{!entry.glob.empty()} + int{!entry.table.empty()} + int{!entry.inputs.empty()} != 1)
    throw Refused(R"(each of "datasets" needs exactly one of "glob", "table" and "input")");
  entry.name = text_or(object, "name", entry.name);
  entry.output = text_or(object, "output", shared.output);
  entry.exports = object.contains("export") ? parse_exports(object["export"]) : shared.exports;
  entry.settings = settings_in(object, table);
  return entry;
}

Override parse_override(const json& object, const Options& table) {
  check_keys(object, {"match", "options"}, "an override");
  if (!object.contains("match")) throw Refused(R"(each of "overrides" needs "match", such as "ceo2_*")");
  return {as_text(object["match"], "match"), settings_in(object, table)};
}

SlurmSettings parse_slurm(const json& object) {
  check_keys(object, {"jobs", "launcher", "sbatch"}, "\"slurm\"");
  SlurmSettings slurm;
  slurm.jobs = parse_integer(text_or(object, "jobs", "1"), "\"jobs\"");
  if (object.contains("launcher")) {
    slurm.launcher = as_texts(as_list(object["launcher"], "\"launcher\""), "launcher");
    if (slurm.launcher.empty()) throw Refused(R"("launcher" needs a command, such as ["mpirun"])");
  }
  if (!object.contains("sbatch")) return slurm;
  for (const auto& item : as_object(object["sbatch"], "\"sbatch\"").items()) {
    const auto& name = item.key();
    if (name.empty() || name[0] == '-' ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != name.npos) {
      throw Refused("{} is no option of sbatch; give long names without their dashes", in_quotes(name));
    }
    slurm.sbatch[name] = as_values(item.value(), name);
  }
  return slurm;
}

}  // namespace

const Option& find_setting(const Options& table, std::string_view name) {
  const Option& option = find_option(table, name);
  if (option.is(Option::set_by_campaign))
    throw Refused("the campaign itself sets --{}; take it out of the options", name);
  return option;
}

Manifest parse_manifest(std::string_view text, const Options& table) {
  const json root = parse_json(text);
  as_object(root, "a manifest");
  if (root.contains("version") && root["version"] != format_version)
    throw Refused("this ringfold reads manifests of \"version\": {}, not {}", format_version,
                  in_quotes(root["version"].dump()));
  check_keys(root, {"version", "output", "options", "export", "datasets", "overrides", "slurm"},
             "a manifest");
  if (!root.contains("datasets")) throw Refused(R"(it needs "datasets", such as [{"glob": "raw/*.h5"}])");

  Manifest manifest;
  manifest.settings = settings_in(root, table);
  Entry shared;
  shared.output = text_or(root, "output", "reduced/{name}.h5");
  if (root.contains("export")) shared.exports = parse_exports(root["export"]);
  for (const auto& entry : as_list(root["datasets"], "\"datasets\""))
    manifest.entries.push_back(parse_entry(entry, shared, table));
  if (root.contains("overrides")) {
    for (const auto& object : as_list(root["overrides"], "\"overrides\"")) {
      manifest.overrides.push_back(parse_override(object, table));
    }
  }
  if (root.contains("slurm")) manifest.slurm = parse_slurm(root["slurm"]);
  return manifest;
}

}  // namespace ringfold::campaign
