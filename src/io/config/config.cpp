// pyFAI's JSON, versions 1 to 5, and the keys that ringfold adds to it.
#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/config/config_output.hpp"
#include "io/config/paths.hpp"

namespace ringfold::config {
namespace {

constexpr Index newest_version = 5;

std::vector<std::string> operator+(std::vector<std::string> first, const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The keys that hold for a whole run.
std::vector<std::string> run_keys() {
  std::vector<std::string> keys{
      "application",    "version",           "ringfold_format", "poni",    "shape",
      "multi_geometry", "detector_tables",   "val_dummy",       "dummy",   "delta_dummy",
      "do_dummy",       "valid_range",       "monitor_name",    "outputs", "dark_current",
      "do_dark",        "dark_current_image"};
  for (const CarriedOption& carried : carried_options) keys.emplace_back(carried.key);
  return keys + geometry::calibration_keys();
}

/// pyFAI-diffmap keeps the integration's settings under "ai", and those of the scan around them.
JsonValue integration_part(const JsonValue& document) {
  const auto inner = document.find("ai");
  if (!inner) return document;
  document.expect_keys({"ai", "diffmap_config_version", "experiment_title", "fast_motor_name",
                        "slow_motor_name", "nbpt_fast", "nbpt_slow", "fast_motor_points", "slow_motor_points",
                        "fast_motor_range", "slow_motor_range", "offset", "zigzag_scan", "output_file",
                        "input_data"});
  return *inner;
}

void read_diffmap_scan(const JsonValue& document, Arguments& carried) {
  const ConfigSection scan{document, 0, "", nullptr, nullptr};
  const auto slow = scan.find({"nbpt_slow", "slow_motor_points"});
  const auto fast = scan.find({"nbpt_fast", "fast_motor_points"});
  if (!slow || !fast) return;
  const auto count = [](const JsonValue& value) {
    return limits::check(value.integer(), limits::frames, value.place() + ": frames");
  };
  carried.options.emplace_back("scan-shape", fmt::format("{},{}", count(*slow), count(*fast)));
  if (const auto offset = document.find("offset"); offset && offset->integer() != 0) {
    carried.options.emplace_back(
        "frames", fmt::format("{}:{}", count(*offset), count(*offset) + count(*slow) * count(*fast)));
  }
  if (const auto zigzag = document.find("zigzag_scan"); zigzag && zigzag->boolean()) {
    carried.options.emplace_back("zigzag", "");
  }
}

std::string option_text(const JsonValue& value) {
  if (!value.is_list()) return value.is_text() ? value.text() : std::to_string(value.integer());
  std::vector<std::string> numbers;
  for (const JsonValue& item : value.list()) numbers.push_back(std::to_string(item.integer()));
  return join(numbers, ",");
}

void read_carried(const JsonValue& value, const CarriedOption& option, const std::string& file,
                  Arguments& carried, Notices& notices) {
  if (option.kind == CarriedOption::Kind::text) {
    carried.options.emplace_back(option.option, option_text(value));
  } else if (option.kind == CarriedOption::Kind::flag) {
    if (value.boolean()) carried.options.emplace_back(option.option, "");
  } else {
    for (const JsonValue& item : value.is_list() ? value.list() : std::vector{value}) {
      const bool in_each_input = item.text().starts_with("::");
      carried.options.emplace_back(
          option.option, in_each_input ? item.text() : locate(item.text(), file, item.place(), notices));
    }
  }
}

Index read_version(const JsonValue& config) {
  if (const auto format = config.find("ringfold_format"); format && format->integer() > config_format) {
    format->refuse("this ringfold reads format {}; use a newer one", config_format);
  }
  const auto version = config.find("version");
  if (version && (version->integer() < 1 || version->integer() > newest_version)) {
    version->refuse("{} is not one of the versions 1 to {} that ringfold reads", version->integer(),
                    newest_version);
  }
  return version ? version->integer() : 1;
}

/// From "poni", a path or an object, and from the keys beside it, which override it.
std::optional<Calibration> read_geometry(const ConfigSection& section, Settings& settings) {
  if (section.flags->has("poni")) return std::nullopt;
  std::optional<Calibration> calibration;
  if (const auto poni = section.object.find("poni"); poni && poni->is_object()) {
    poni->expect_keys(geometry::calibration_keys());
    if (geometry::states_calibration(*poni)) calibration = geometry::read_calibration(*poni, section.file);
  } else if (poni) {
    calibration = read_poni(locate(poni->text(), section.file, poni->place(), *section.notices), settings,
                            *section.notices);
  }
  if (!calibration && !geometry::states_calibration(section.object)) return std::nullopt;
  return geometry::read_calibration(section.object, section.file, calibration);
}

void read_detectors(const ConfigSection& top, Settings& settings) {
  if (const auto tables = top.object.find("detector_tables")) {
    for (const JsonValue& table : tables->is_list() ? tables->list() : std::vector{*tables}) {
      settings.detector_tables.push_back(locate(table.text(), top.file, table.place(), *top.notices));
    }
  }
  settings.detectors[0].calibration = read_geometry(top, settings);
  const auto several = top.object.find("multi_geometry");
  if (!several) return;
  if (settings.detectors[0].calibration)
    several->refuse("there is a geometry beside it too; move that into the list");
  settings.multi_geometry = true;
  settings.detectors.clear();
  for (const JsonValue& entry : several->list()) {
    entry.expect_keys(pixel_file_keys() + std::vector<std::string>{"poni", "comment"});
    const ConfigSection section{entry, top.version, top.file, top.flags, top.notices};
    DetectorSettings detector{read_geometry(section, settings), {}};
    read_pixel_files(section, detector.files);
    settings.detectors.push_back(std::move(detector));
  }
  if (settings.detectors.empty()) several->refuse("the list is empty; give an entry for each input");
}

void read_invalid_values(const ConfigSection& top, Settings& settings) {
  if (const auto dummy = top.find({"val_dummy", "dummy"}); dummy && !top.cancelled("do_dummy")) {
    settings.dummy = dummy->number();
    if (const auto delta = top.object.find("delta_dummy")) settings.delta_dummy = delta->finite_number();
  }
  if (const auto range = top.object.find("valid_range")) {
    const auto ends = range->pair();
    settings.valid_range = {ends[0].is_null() ? -HUGE_VAL : ends[0].number(),
                            ends[1].is_null() ? HUGE_VAL : ends[1].number()};
  }
}

void read_outputs(const ConfigSection& top, const JsonValue& outputs, Settings& settings) {
  const auto shared = run_keys();
  const auto own = output_keys() + std::vector<std::string>{"name"};
  for (const JsonValue& entry : outputs.list()) {
    for (const std::string& key : entry.keys()) {
      if (std::find(shared.begin(), shared.end(), key) == shared.end()) continue;
      entry.refuse("\"{}\" holds for all the outputs of a run; move it to the top level", key);
    }
    entry.expect_keys(own);
    OutputSettings& output = settings.outputs.emplace_back(settings.common);
    output.name = entry.at("name").text();
    read_output({entry, top.version, top.file, top.flags, top.notices}, output);
  }
  if (settings.outputs.empty()) outputs.refuse("the list is empty; give an output, or remove the key");
}

}  // namespace

Arguments parse_carried_options(std::string_view text, const std::string& file, const Arguments& flags,
                                Notices& notices) {
  const JsonValue document = JsonValue::parse(text, file);
  const JsonValue config = integration_part(document);
  Arguments carried;
  if (document.find("ai")) read_diffmap_scan(document, carried);
  for (const CarriedOption& option : carried_options) {
    const auto value = config.find(option.key);
    if (value && !flags.has(option.option)) read_carried(*value, option, file, carried, notices);
  }
  if (const auto name = config.find("monitor_name"))
    carried.options.emplace_back("monitor", fmt::format("::{}", name->text()));
  if (config.find("multi_geometry")) carried.options.emplace_back("multi-geometry", "");
  return carried;
}

Settings parse_config(std::string_view text, const std::string& file, const Arguments& flags,
                      Notices& notices) {
  const JsonValue config = integration_part(JsonValue::parse(text, file));
  const ConfigSection top{config, read_version(config), file, &flags, &notices};
  config.expect_keys(run_keys() + output_keys());

  Settings settings;
  settings.config_file = file;
  settings.files.push_back(file);
  // pyFAI's defaults for a config differ from those of its functions, and from version to version.
  settings.common.unit = geometry::find_unit("2th_deg", file);
  if (top.version <= 2) settings.common.split = top.version == 1 ? Split::bbox : Split::no;
  read_detectors(top, settings);
  read_invalid_values(top, settings);
  read_output(top, settings.common);
  if (const auto outputs = config.find("outputs")) read_outputs(top, *outputs, settings);
  return settings;
}

}  // namespace ringfold::config
