#include "compute/geometry/calibration.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "compute/geometry/model.hpp"

namespace ringfold::geometry {
namespace {

constexpr double newest_poni_version = 3;

void check_version(double version, const std::string& what) {
  if (!(version >= 1 && version <= newest_poni_version)) {
    throw Refused(
        "{}: PONI version {:g} is not one of the versions 1 to {:g} that ringfold reads; use a newer "
        "ringfold",
        what, version, newest_poni_version);
  }
}

double positive(double value, const std::string& what) {
  if (!(value > 0) || std::isinf(value))
    throw Refused("{}: {:g} is not a length above 0, in metres", what, value);
  return value;
}

std::string path_or_none(const std::string& text) { return lower_case(text) == "none" ? "" : text; }

void read_sensor(const JsonValue& sensor, DetectorConfig& detector) {
  sensor.expect_keys({"material", "thickness"});
  detector.sensor_material = sensor.at("material").text();
  if (const auto thickness = sensor.find("thickness"); thickness && thickness->number() != 0)
    detector.sensor_thickness_m = positive(thickness->number(), thickness->place());
}

void read_detector_keys(const JsonValue& config, DetectorConfig& detector) {
  if (const auto size = config.find("pixel1")) detector.pixel1_m = positive(size->number(), size->place());
  if (const auto size = config.find("pixel2")) detector.pixel2_m = positive(size->number(), size->place());
  if (const auto shape = config.find("max_shape")) detector.max_shape = read_shape(*shape);
  if (const auto factors = config.find("binning")) detector.binning = read_shape(*factors);
  if (const auto shape = config.find("module_size")) detector.module_size = read_shape(*shape);
  if (const auto path = config.find("splinefile")) detector.spline_file = path_or_none(path->text());
  if (const auto path = config.find("filename")) detector.nexus_file = path_or_none(path->text());
  if (const auto sensor = config.find("sensor")) read_sensor(*sensor, detector);
  if (const auto orientation = config.find("orientation"); orientation && orientation->integer() != 0) {
    if (orientation->integer() < 1 || orientation->integer() > 4)
      orientation->refuse("expected 1, 2, 3 or 4");
    detector.orientation = static_cast<int>(orientation->integer());
  }
}

void read_detector_config(const JsonValue& config, DetectorConfig& detector) {
  if (config.is_null()) return;
  for (const char* key : {"x_offset_file", "y_offset_file"}) {
    if (const auto file = config.find(key)) file->refuse("offset files are not read{}", nexus_export_advice);
  }
  // A model with a radius is refused by name later on.
  config.expect_keys({"pixel1", "pixel2", "max_shape", "binning", "module_size", "orientation", "splinefile",
                      "filename", "sensor", "radius"});
  read_detector_keys(config, detector);
}

class PoniEntries {
 public:
  PoniEntries(std::string_view text, std::string file) : file_(std::move(file)) {
    for (const std::string& line : split(text, '\n')) {
      const auto colon = line.find(':');
      if (trim(line).starts_with('#') || colon == std::string::npos) continue;
      // Some programs append each new calibration to the file, so the last value wins.
      entries_[lower_case(trim(line.substr(0, colon)))] = trim(line.substr(colon + 1));
    }
  }

  std::string place(const std::string& key) const { return file_ + ": " + key; }

  std::optional<std::string> take(const std::string& key) {
    known_.push_back(lower_case(key));
    const auto entry = entries_.extract(known_.back());
    if (entry.empty() || lower_case(entry.mapped()) == "none") return std::nullopt;
    return entry.mapped();
  }

  /// The value without a comment after it. Paths may hold a '#', so this is for words and numbers only.
  std::optional<std::string> take_word(const std::string& key) {
    const auto value = take(key);
    return value ? std::optional<std::string>(trim(value->substr(0, value->find('#')))) : std::nullopt;
  }

  std::optional<double> take_number(const std::string& key) {
    const auto word = take_word(key);
    if (!word) return std::nullopt;
    const double value = parse_number(*word, place(key));
    if (!std::isfinite(value)) throw Refused("{}: {} is not a finite number", place(key), *word);
    return value;
  }

  double require_number(const std::string& key) {
    if (const auto value = take_number(key)) return *value;
    throw Refused("{}: no '{}:' line; it is not a whole PONI file, so save it again from pyFAI", file_, key);
  }

  /// Other programs add lines of their own, but one that is nearly ours is a slip that changes the result.
  void check_the_rest(Notices& notices) const {
    std::vector<std::string> names;
    for (const auto& entry : entries_) {
      if (names.size() == 20) break;
      const std::string hint = suggestion(entry.first, known_);
      if (!hint.empty()) throw Refused("{}: unknown key {}{}", file_, in_quotes(entry.first), hint);
      names.push_back(in_quotes(entry.first));
    }
    if (!names.empty())
      notices.push_back(fmt::format("{}: ignoring {}, as pyFAI does", file_, join(names, ", ")));
  }

 private:
  std::string file_;
  std::map<std::string, std::string> entries_;
  std::vector<std::string> known_;
};

DetectorConfig read_poni_detector(PoniEntries& entries) {
  DetectorConfig detector;
  detector.name = entries.take("Detector").value_or(detector.name);
  const auto pixel1 = entries.take_number("PixelSize1");
  const auto pixel2 = entries.take_number("PixelSize2");
  const auto spline = entries.take("SplineFile");
  if (pixel1) detector.pixel1_m = positive(*pixel1, entries.place("PixelSize1"));
  if (pixel2) detector.pixel2_m = positive(*pixel2, entries.place("PixelSize2"));
  detector.spline_file = spline.value_or("");
  if (const auto config = entries.take("Detector_config")) {
    // Where there is a config, the lines of version 1 are those of an earlier calibration in the same file.
    const std::string name = detector.name;
    const auto parsed = JsonValue::parse(*config, entries.place("Detector_config"));
    if (parsed.is_null() || parsed.keys().empty()) return detector;
    detector = {};
    detector.name = name;
    read_detector_config(parsed, detector);
  }
  return detector;
}

void read_json_detector(const JsonValue& object, DetectorConfig& detector) {
  if (const auto name = object.find("detector")) {
    detector = {};
    detector.name = name->text();
  }
  if (const auto config = object.find("detector_config")) {
    read_detector_config(config->is_text() ? JsonValue::parse(config->text(), config->place()) : *config,
                         detector);
    return;
  }
  // Version 1 wrote the pixel size beside a model's name too, but did not read it.
  if (lower_case(detector.name) == "detector") {
    if (const auto size = object.find("pixel1")) detector.pixel1_m = positive(size->number(), size->place());
    if (const auto size = object.find("pixel2")) detector.pixel2_m = positive(size->number(), size->place());
  }
  if (const auto path = object.find("splinefile")) detector.spline_file = path_or_none(path->text());
}

void refuse_other_kinds(std::string_view text, const std::string& file) {
  const std::string_view start = trim(text);
  // EDF and SMV headers start with a brace too, but their keys have no quotation marks.
  const bool is_json = start.starts_with('{') && trim(start.substr(1)).find_first_of("\"}/") == 0;
  if (is_json) {
    throw Refused("{} is JSON, not a PONI file; give it with {}", file,
                  text.find("\"trans_function\"") == std::string_view::npos ? "--config" : "--goniometer");
  }
  if (start.starts_with('{') || start.starts_with("###CBF") || text.find('\0') != std::string_view::npos) {
    throw Refused(
        "{} is an image or other binary data, not a PONI file; give the text file that pyFAI's calibration "
        "saved, and "
        "a mask with --mask",
        file);
  }
}

}  // namespace

double checked_wavelength(double wavelength_m, const std::string& what) {
  if (!(wavelength_m >= 1e-14 && wavelength_m <= 1e-5))
    throw Refused("{}: {:g} is not a wavelength in metres; write 1e-10 for 1 angstrom", what, wavelength_m);
  return wavelength_m;
}

Calibration parse_poni(std::string_view text, const std::string& file, Notices& notices) {
  refuse_other_kinds(text, file);
  PoniEntries entries(text, file);
  check_version(entries.take_number("poni_version").value_or(1), file);
  Calibration calibration;
  calibration.file = file;
  calibration.detector = read_poni_detector(entries);
  const auto dist = entries.take_number("Dist");
  const auto distance =
      dist ? entries.take_number("Distance").value_or(*dist) : entries.require_number("Distance");
  calibration.pose = {.distance_m = positive(distance, entries.place("Distance")),
                      .poni1_m = entries.require_number("Poni1"),
                      .poni2_m = entries.require_number("Poni2")};
  for (const auto& [key, angle] :
       {std::pair{"Rot1", &calibration.pose.rot1_rad}, std::pair{"Rot2", &calibration.pose.rot2_rad},
        std::pair{"Rot3", &calibration.pose.rot3_rad}}) {
    const auto value = entries.take_number(key);
    if (!value) notices.push_back(fmt::format("{} has no {}; taking 0", file, key));
    *angle = value.value_or(0);
  }
  if (const auto wavelength = entries.take_number("Wavelength"); wavelength && *wavelength != 0)
    calibration.wavelength_m = checked_wavelength(*wavelength, entries.place("Wavelength"));
  const std::string parallax = lower_case(entries.take_word("Parallax").value_or("false"));
  if (parallax != "true" && parallax != "false")
    throw Refused("{}: expected True or False, found {}", entries.place("Parallax"), in_quotes(parallax));
  calibration.parallax = parallax == "true";
  entries.check_the_rest(notices);
  return calibration;
}

DetectorConfig read_goniometer_detector(const JsonValue& object) {
  DetectorConfig detector;
  detector.name = object.at("detector").text();
  if (const auto config = object.find("detector_config")) {
    read_detector_config(*config, detector);
  } else {
    read_detector_keys(object, detector);  // Version 1 has them beside the name.
  }
  return detector;
}

std::vector<std::string> calibration_keys() {
  return {"dist",       "distance",     "poni1",    "poni2",           "rot1",   "rot2",   "rot3",
          "wavelength", "poni_version", "detector", "detector_config", "pixel1", "pixel2", "splinefile",
          "parallax"};
}

bool states_calibration(const JsonValue& object) {
  const std::array keys{"dist", "distance", "poni1", "poni2", "rot1", "rot2", "rot3"};
  return std::any_of(keys.begin(), keys.end(), [&](const char* key) { return object.find(key).has_value(); });
}

Calibration read_calibration(const JsonValue& object, const std::string& file,
                             const std::optional<Calibration>& start) {
  if (const auto version = object.find("poni_version")) check_version(version->number(), version->place());
  Calibration calibration = start.value_or(Calibration{});
  if (!start || object.find("detector") || object.find("splinefile")) calibration.file = file;
  read_json_detector(object, calibration.detector);
  const auto read = [&](const char* key, double& value, bool required) {
    if (object.find(key) || (required && !start)) value = object.at(key).finite_number();
  };
  Pose& pose = calibration.pose;
  read(object.find("distance") ? "distance" : "dist", pose.distance_m, true);
  read("poni1", pose.poni1_m, true);
  read("poni2", pose.poni2_m, true);
  read("rot1", pose.rot1_rad, false);
  read("rot2", pose.rot2_rad, false);
  read("rot3", pose.rot3_rad, false);
  positive(pose.distance_m, object.place() + ": dist");
  if (const auto wavelength = object.find("wavelength"); wavelength && wavelength->number() != 0)
    calibration.wavelength_m = checked_wavelength(wavelength->number(), wavelength->place());
  if (const auto parallax = object.find("parallax")) calibration.parallax = parallax->boolean();
  return calibration;
}

}  // namespace ringfold::geometry
