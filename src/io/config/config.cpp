#include "io/config/config.hpp"

#include <algorithm>
#include <cmath>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/config/config_output.hpp"
#include "io/config/paths.hpp"
#include "io/formats/inputs.hpp"
#include "io/frames/selection.hpp"

namespace ringfold::config {
namespace {

constexpr Index newest_version = 5;

/// The keys that hold for a whole run.
std::vector<std::string> run_keys() {
  return geometry::calibration_keys() +
         split(
             "follow expect idle_timeout application version ringfold_format poni shape multi_geometry "
             "detector_tables val_dummy dummy "
             "delta_dummy do_dummy valid_range monitor_name outputs dark_current do_dark dark_current_image "
             "monitor copy frames sum_frames scan_shape raw channel zigzag keep_order flip_mask "
             "detector_range grid monitor_range energy exact_energy goniometer position",
             ' ');
}

/// pyFAI-diffmap keeps the integration's settings under "ai", and those of the scan around them.
JsonValue integration_part(const JsonValue& document) {
  const auto inner = document.find("ai");
  if (!inner) return document;
  document.expect_keys({"ai", "diffmap_config_version", "experiment_title", "fast_motor_name",
                        "slow_motor_name", "nbpt_fast", "nbpt_slow", "fast_motor_points", "slow_motor_points",
                        "fast_motor_range", "slow_motor_range", "offset", "zigzag_scan", "output_file",
                        "input_data", "slow_motor", "fast_motor"});
  return *inner;
}

void read_diffmap_scan(const JsonValue& document, Input& input) {
  const ConfigSection scan{document, 0, "", nullptr, nullptr};
  const auto points = [&](const std::string& motor) {
    const auto range = document.find(motor + "_motor");
    if (range) return range->find("points");
    return scan.find({("nbpt_" + motor).c_str(), (motor + "_motor_points").c_str()});
  };
  const auto slow = points("slow");
  const auto fast = points("fast");
  // pyFAI saves 0 points where no scan has been set.
  if (!slow || !fast || (slow->integer() == 0 && fast->integer() == 0)) return;
  const auto count = [](const JsonValue& value) {
    return limits::check(value.integer(), limits::frames, value.place() + ": frames");
  };
  input.scan_shape = {count(*slow), count(*fast)};
  if (const auto offset = document.find("offset"); offset && offset->integer() != 0)
    input.frames = {{count(*offset), count(*offset) + count(*slow) * count(*fast)}};
  if (const auto zigzag = document.find("zigzag_scan")) input.zigzag = zigzag->boolean();
}

/// A text, a whole number or a list of those, as the option of the same name is written.
std::string option_text(const JsonValue& value) {
  std::vector<std::string> items;
  for (const JsonValue& item : value.is_list() ? value.list() : std::vector{value})
    items.push_back(item.is_text() ? item.text() : std::to_string(item.integer()));
  return join(items, ",");
}

std::vector<std::string> read_datasets(const ConfigSection& top, const char* key) {
  std::vector<std::string> specs;
  const auto value = top.object.find(key);
  if (!value) return specs;
  for (const JsonValue& item : value->is_list() ? value->list() : std::vector{*value}) {
    const bool in_each_input = item.text().starts_with("::");
    specs.push_back(in_each_input ? item.text() : locate(item.text(), top.file, item.place(), *top.notices));
  }
  return specs;
}

/// An end may be null.
Interval open_range(const JsonValue& range) {
  const auto ends = range.pair();
  return {ends[0].is_null() ? -HUGE_VAL : ends[0].number(), ends[1].is_null() ? HUGE_VAL : ends[1].number()};
}

void read_motion(const ConfigSection& top, Motion& motion) {
  const Overrides& given = *top.overrides;
  const auto read_one = [&](const char* key, std::string& spec) {
    const auto specs = read_datasets(top, key);
    if (specs.size() > 1) top.object.at(key).refuse("expected one name, found a list");
    if (!specs.empty()) spec = specs[0];
  };
  if (given.motion.energy.empty()) read_one("energy", motion.energy);
  if (const auto value = top.object.find("exact_energy")) motion.exact_energy = value->boolean();
  if (!given.ponis.empty()) return;
  if (given.motion.goniometer.empty()) read_one("goniometer", motion.goniometer);
  if (given.motion.positions.empty()) motion.positions = read_datasets(top, "position");
}

void read_input(const ConfigSection& top, Input& input) {
  const JsonValue& config = top.object;
  if (top.overrides->copies.empty()) input.copies = read_datasets(top, "copy");
  if (top.overrides->monitors.empty()) input.monitors = read_datasets(top, "monitor");
  if (const auto name = config.find("monitor_name")) input.monitors.push_back("::" + name->text());
  if (const auto value = config.find("frames"))
    input.frames = io::parse_slices(option_text(*value), value->place());
  if (const auto value = config.find("sum_frames"))
    input.sum_frames = io::parse_frames_per_row(option_text(*value), value->place());
  if (const auto value = config.find("scan_shape"))
    input.scan_shape = parse_extents(option_text(*value), value->place());
  if (const auto value = config.find("grid")) {
    for (const std::string& motor : split(option_text(*value), ',')) {
      const bool names_file = motor.find("::") != std::string::npos && !motor.starts_with("::");
      input.grid.push_back(names_file ? locate(motor, top.file, value->place(), *top.notices) : motor);
    }
  }
  if (const auto range = config.find("monitor_range")) input.monitor_range = open_range(*range);
  if (const auto value = config.find("raw")) input.raw = option_text(*value);
  if (const auto value = config.find("channel")) input.channel = option_text(*value);
  if (const auto value = config.find("zigzag"); value && value->boolean()) input.zigzag = true;
  if (const auto value = config.find("keep_order")) input.keep_order = value->boolean();
}

void read_following(const JsonValue& config, Following& following) {
  if (const auto value = config.find("follow")) following.is_on = value->boolean();
  if (const auto value = config.find("expect")) {
    following.expect = limits::check(value->integer(), limits::frames, value->place() + ": frames");
    if (following.expect < 1) value->refuse("give 1 frame or more, not {}", value->integer());
  }
  if (const auto value = config.find("idle_timeout")) {
    following.idle_timeout = value->number();
    if (!(following.idle_timeout > 0))
      value->refuse("give a number of seconds above 0, not {:g}", value->number());
  }
}

Index read_version(const JsonValue& config) {
  if (const auto format = config.find("ringfold_format"); format && format->integer() > config_format)
    format->refuse("this ringfold reads format {}; use a newer one", config_format);
  const auto version = config.find("version");
  if (version && (version->integer() < 1 || version->integer() > newest_version))
    version->refuse("{} is not one of the versions 1 to {} that ringfold reads", version->integer(),
                    newest_version);
  return version ? version->integer() : 1;
}

/// From "poni", a path or an object, and from the keys beside it, which override it.
std::optional<Calibration> read_geometry(const ConfigSection& section, Config& config) {
  if (!section.overrides->ponis.empty() || !section.overrides->motion.goniometer.empty()) return std::nullopt;
  std::optional<Calibration> calibration;
  if (const auto poni = section.object.find("poni"); poni && poni->is_object()) {
    poni->expect_keys(geometry::calibration_keys());
    if (geometry::states_calibration(*poni)) calibration = geometry::read_calibration(*poni, section.file);
  } else if (poni) {
    config.files.push_back(locate(poni->text(), section.file, poni->place(), *section.notices));
    calibration = read_poni(config.files.back(), section.notices);
  }
  if (!calibration && !geometry::states_calibration(section.object)) return std::nullopt;
  return geometry::read_calibration(section.object, section.file, calibration);
}

void read_detectors(const ConfigSection& top, Config& config) {
  if (const auto tables = top.object.find("detector_tables")) {
    for (const JsonValue& table : tables->is_list() ? tables->list() : std::vector{*tables}) {
      config.setup.detector_tables.push_back(locate(table.text(), top.file, table.place(), *top.notices));
    }
  }
  config.setup.detectors[0].calibration = read_geometry(top, config);
  const auto several = top.object.find("multi_geometry");
  if (!several) return;
  if (config.setup.detectors[0].calibration)
    several->refuse("there is a geometry beside it too; move that into the list");
  config.setup.multi_geometry = true;
  config.setup.detectors.clear();
  for (const JsonValue& entry : several->list()) {
    entry.expect_keys(correction_keys() + std::vector<std::string>{"poni", "comment"});
    const ConfigSection section{entry, top.version, top.file, top.overrides, top.notices};
    DetectorSetup detector{read_geometry(section, config), {}};
    read_correction_files(section, detector.corrections);
    config.setup.detectors.push_back(std::move(detector));
  }
  if (config.setup.detectors.empty()) several->refuse("the list is empty; give an entry for each input");
}

void read_invalid_values(const ConfigSection& top, Config& config) {
  if (const auto dummy = top.find({"val_dummy", "dummy"}); dummy && !top.cancelled("do_dummy")) {
    config.setup.valid.dummy = dummy->number();
    if (const auto delta = top.object.find("delta_dummy"))
      config.setup.valid.delta_dummy = delta->finite_number();
  }
  if (const auto value = top.object.find("flip_mask")) config.setup.valid.flip_masks = value->boolean();
  if (const auto value = top.object.find("detector_range"))
    config.setup.valid.detector_range = value->boolean();
  if (const auto range = top.object.find("valid_range")) config.setup.valid.range = open_range(*range);
}

void read_outputs(const ConfigSection& top, const JsonValue& outputs, Config& config) {
  const auto shared = run_keys();
  const auto own = output_keys() + std::vector<std::string>{"name"};
  for (const JsonValue& entry : outputs.list()) {
    for (const std::string& key : entry.keys()) {
      if (std::find(shared.begin(), shared.end(), key) == shared.end()) continue;
      entry.refuse("\"{}\" holds for all the outputs of a run; move it to the top level", key);
    }
    entry.expect_keys(own);
    OutputSetup& output = config.setup.outputs.emplace_back(config.common);
    output.name = entry.at("name").text();
    read_output({entry, top.version, top.file, top.overrides, top.notices}, output);
  }
  if (config.setup.outputs.empty()) outputs.refuse("the list is empty; give an output, or remove the key");
}

void refuse_frames(const std::string& path, const char* wanted) {
  if (!file_status(path).value_or(FileStatus{}).is_regular) return;
  const io::Format* format = nullptr;
  try {
    format = &io::format_of(path, {});
  } catch (const Refused&) {
    return;  // As it should be.
  }
  throw Refused(
      "{} is an image or a stack ({}), not {}; give it as an input, or with --mask, --dark or --flat", path,
      format->name, wanted);
}

}  // namespace

std::string read_config_text(const std::string& path) {
  refuse_frames(path, "JSON");
  std::string text = read_text_file(path, limits::header_bytes);
  if (lower_case(text).find("\nponi1:") != std::string::npos)
    throw Refused("{} is a PONI file, not JSON; give it with --poni", path);
  return text;
}

Config parse_config(std::string_view text, const std::string& file, const Overrides& overrides,
                    Notices& notices) {
  const JsonValue document = JsonValue::parse(text, file);
  const JsonValue object = integration_part(document);
  const ConfigSection top{object, read_version(object), file, &overrides, &notices};
  object.expect_keys(run_keys() + output_keys());

  Config config;
  config.files.push_back(file);
  // pyFAI's defaults for a config differ from those of its functions, and from version to version.
  config.common.unit = "2th_deg";
  if (top.version <= 2) config.common.split = top.version == 1 ? Split::bbox : Split::no;
  if (document.find("ai")) read_diffmap_scan(document, config.input);
  read_input(top, config.input);
  read_following(top.object, config.following);
  read_motion(top, config.input.motion);
  read_detectors(top, config);
  read_invalid_values(top, config);
  read_output(top, config.common);
  if (const auto outputs = object.find("outputs")) read_outputs(top, *outputs, config);
  return config;
}

}  // namespace ringfold::config

ringfold::Calibration ringfold::read_poni(const std::string& path, Notices* notices) {
  Notices unheard;
  config::refuse_frames(path, "a PONI file");
  return geometry::parse_poni(read_text_file(path, limits::header_bytes), path, notices ? *notices : unheard);
}
