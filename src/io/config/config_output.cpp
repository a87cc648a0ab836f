#include "io/config/config_output.hpp"

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "compute/geometry/portable_math.hpp"
#include "compute/geometry/unit.hpp"
#include "io/config/paths.hpp"

namespace ringfold::config {
namespace {

template <class T, class Parse>
void read(const ConfigSection& section, const char* key, T& value, Parse parse) {
  if (section.has(key)) value = {};
  if (const auto found = section.object.find(key)) value = parse(*found);
}

void read(const ConfigSection& section, const char* key, bool& value) {
  if (const auto found = section.object.find(key)) value = found->boolean();
}

std::optional<Index> bin_count(const JsonValue& value) {
  const Index bins = value.integer();
  if (bins < 0 || bins > limits::bins)
    value.refuse("{} is outside the limits of 1 to {}", bins, limits::bins);
  return bins > 0 ? std::optional(bins) : std::nullopt;
}

/// A name, or an object that also says how the sample lies.
std::string read_unit(const JsonValue& value, Sample& sample) {
  if (!value.is_object()) return geometry::find_unit(value.text(), value.place()).name;
  value.expect_keys({"name", "incident_angle", "tilt_angle", "sample_orientation", "angle_unit"});
  const auto angle_unit = value.find("angle_unit");
  const std::string angles = angle_unit ? lower_case(angle_unit->text()) : "rad";
  if (angles != "rad" && angles != "deg") value.refuse("\"angle_unit\" must be \"rad\" or \"deg\"");
  const double scale = angles == "deg" ? geometry::radians(1) : 1;
  if (const auto angle = value.find("incident_angle")) sample.incidence_rad = scale * angle->finite_number();
  if (const auto angle = value.find("tilt_angle")) sample.tilt_rad = scale * angle->finite_number();
  if (const auto orientation = value.find("sample_orientation")) {
    if (orientation->integer() < 1 || orientation->integer() > 8) orientation->refuse("expected 1 to 8");
    sample.orientation = static_cast<int>(orientation->integer());
  }
  return geometry::find_unit(value.at("name").text(), value.place()).name;
}

/// pyFAI writes a range that is not set as two nulls or two infinities.
std::optional<Interval> range_between(const std::optional<JsonValue>& low,
                                      const std::optional<JsonValue>& high) {
  const auto is_set = [](const auto& end) { return end && !end->is_null() && !std::isinf(end->number()); };
  if (low && high && is_set(low) && is_set(high))
    return Interval{low->finite_number(), high->finite_number()};
  for (const auto& end : {low, high}) {
    if (end && is_set(end)) end->refuse("the other end of this range is missing; give both or neither");
  }
  return std::nullopt;
}

std::optional<Interval> read_range(const JsonValue& value) {
  const auto ends = value.pair();
  return range_between(ends[0], ends[1]);
}

void read_ranges(const ConfigSection& section, OutputSetup& output) {
  read(section, "radial_range", output.radial_range, read_range);
  read(section, "azimuth_range", output.azimuth_range, read_range);
  const auto read_ends = [&section](const char* flag, const auto& low, const auto& high, auto& range) {
    if ((low || high) && !section.cancelled(flag)) range = range_between(low, high);
    const auto wanted = section.object.find(flag);
    if (range && wanted && !wanted->boolean()) section.note_ignored(*wanted, "set the range to null");
  };
  read_ends("do_radial_range", section.find({"radial_range_min"}), section.find({"radial_range_max"}),
            output.radial_range);
  read_ends(section.has("do_azimuthal_range") ? "do_azimuthal_range" : "do_azimuth_range",
            section.find({"azimuth_range_min", "azimuthal_range_min"}),
            section.find({"azimuth_range_max", "azimuthal_range_max"}), output.azimuth_range);
  if (auto& range = output.radial_range; range && range->low > range->high)
    std::swap(range->low, range->high);
}

void read_axes(const ConfigSection& section, OutputSetup& output) {
  const auto unit = [&output](const JsonValue& value) { return read_unit(value, output.sample); };
  read(section, "nbpt_rad", output.npt, bin_count);
  read(section, "nbpt_azim", output.npt_azim, bin_count);
  read(section, "azimuth_unit", output.azimuth_unit, unit);
  if (const auto units = section.object.find("unit"); units && units->is_list()) {
    output.azimuth_unit = unit(units->pair()[1]);
    output.unit = unit(units->pair()[0]);
  } else if (units) {
    output.unit = unit(*units);
  }
  read(section, "chi_discontinuity_at_0", output.cut_at_zero);
  read_ranges(section, output);
  if (const auto cake = section.object.find("do_2d");
      cake && !cake->boolean() && output.npt_azim.value_or(1) > 1) {
    section.note_ignored(*cake, "give --npt-azim 1 for a pattern");
  }
}

/// A fibre integrator has keys of its own for the axes, and pays no heed to the usual ones.
void read_fibre_axes(const ConfigSection& section, OutputSetup& output) {
  const auto unit = [&output](const JsonValue& value) { return read_unit(value, output.sample); };
  read(section, "npt_ip", output.npt, bin_count);
  read(section, "npt_oop", output.npt_azim, bin_count);
  read(section, "unit_oop", output.azimuth_unit, unit);
  read(section, "unit_ip", output.unit, unit);
  read(section, "ip_range", output.radial_range, read_range);
  read(section, "oop_range", output.azimuth_range, read_range);
  read(section, "chi_discontinuity_at_0", output.cut_at_zero);
  bool is_cut = output.grazing != Projection::map;
  bool vertical = output.grazing != Projection::radial_profile;
  read(section, "integration_1d", is_cut);
  read(section, "vertical_integration", vertical);
  output.grazing = !is_cut    ? Projection::map
                   : vertical ? Projection::azimuthal_profile
                              : Projection::radial_profile;
}

void read_integrator_class(const ConfigSection& section, OutputSetup& output) {
  const auto given = section.object.find("integrator_class");
  const std::string name = given ? lower_case(given->text()) : "";
  if (given && name != "azimuthalintegrator" && name != "fiberintegrator")
    given->refuse("{} is not supported; use AzimuthalIntegrator or FiberIntegrator",
                  in_quotes(given->text()));
  const auto fibre_key = section.find({"npt_ip", "npt_oop", "unit_ip", "unit_oop", "ip_range", "oop_range"});
  if (fibre_key && name == "azimuthalintegrator")
    fibre_key->refuse("needs the integrator_class FiberIntegrator");
  const bool fibre = given ? name == "fiberintegrator" : fibre_key || output.grazing;
  if (fibre == output.grazing.has_value()) return;
  output.grazing = fibre ? std::optional(Projection::map) : std::nullopt;
  forget_axes(output);
}

/// A list such as ["full", "csr", "cython"], or one of the old names such as "nosplit_csr". All but the
/// splitting only chooses one of pyFAI's engines.
Split read_method(const ConfigSection& section, const JsonValue& method) {
  std::string words;
  for (const JsonValue& word : method.is_list() ? method.list() : std::vector{method}) {
    if (word.is_text() || !method.is_list()) words += fmt::format("{}_", lower_case(trim(word.text())));
  }
  std::optional<Split> chosen;
  for (const std::string& word : split(words, '_')) {
    static const std::vector<std::string> engines{"",          "*",      "csr",    "csc",   "lut",
                                                  "histogram", "cython", "python", "numpy", "opencl",
                                                  "ocl",       "cpu",    "gpu",    "any"};
    if (word == "no" || word == "nosplit") {
      chosen = Split::no;
    } else if (word == "bbox" || word == "splitbbox") {
      chosen = Split::bbox;
    } else if (word == "full" || word == "fullsplit" || word == "splitpixelfull") {
      chosen = Split::full;
    } else if (word == "splitpixel") {
      section.notices->push_back(method.place() +
                                 ": splitting pixels in full; pyFAI 2026.9 takes this name for no splitting");
      chosen = Split::full;
    } else if (std::count(engines.begin(), engines.end(), word) == 0 &&
               word.find_first_not_of("0123456789,") != std::string::npos) {
      method.refuse("{} is not supported; use [\"full\", \"csr\", \"cython\"], or bbox or no",
                    in_quotes(word));
    }
  }
  if (chosen) return *chosen;
  const bool lookup_table = words.find("lut") != std::string::npos;
  section.notices->push_back(
      fmt::format("{} names no splitting; taking {}, as pyFAI does (--split overrides it)", method.place(),
                  lookup_table ? "bbox" : "none"));
  return lookup_table ? Split::bbox : Split::no;
}

void read_polarization(const ConfigSection& section, OutputSetup& output) {
  if (section.has("polarization_description") || section.has("polarization_factor"))
    output.polarization.reset();
  const auto value = section.find({"polarization_factor", "polarization_description"});
  if (value && section.cancelled("do_polarization")) return;
  if (value) {
    const auto parts = value->is_list() ? value->pair() : std::vector{*value};
    if (parts[0].is_null()) return;
    output.polarization = {parts[0].finite_number(), parts.size() == 2 ? parts[1].finite_number() : 0};
  }
  if (const auto offset = section.object.find("polarization_offset"); offset && output.polarization)
    output.polarization->offset_rad = offset->finite_number();
  if (value && output.polarization && output.polarization->offset_rad != 0)
    section.notices->push_back(value->place() + ": applying the offset, which pyFAI's own JSON reader drops");
}

void read_corrections(const ConfigSection& section, OutputSetup& output) {
  read(section, "correct_solid_angle", output.solid_angle);
  if (const auto old = section.object.find("do_solid_angle"); old && old->boolean() != output.solid_angle)
    section.note_ignored(*old, "set correct_solid_angle, or give --no-solid-angle");
  read(section, "detector_mask", output.detector_mask);
  if (const auto factor = section.object.find("normalization_factor"))
    output.normalization_factor = factor->finite_number();
  read_polarization(section, output);
  read_correction_files(section, output.corrections);
}

void read_errors(const ConfigSection& section, OutputSetup& output) {
  if (section.has("error_model")) output.error_model = ErrorModel::none;
  if (const auto model = section.object.find("error_model")) {
    static const std::vector<std::string> by_number{"no", "variance", "poisson", "azimuthal", "hybrid"};
    const std::string word = model->is_text() ? lower_case(trim(model->text()))
                                              : by_number[std::clamp<Index>(model->integer(), 0, 4)];
    const auto known =
        std::find(error_model_names.begin(), error_model_names.end(), word == "none" ? "no" : word);
    if (known == error_model_names.end() ||
        (!model->is_text() && (model->integer() < 0 || model->integer() > 4))) {
      model->refuse("unknown error model{}; use one of {}",
                    model->is_text() ? fmt::format(" {}", in_quotes(word)) : "", join(by_number, ", "));
    }
    output.error_model = static_cast<ErrorModel>(known - error_model_names.begin());
  }
  if (const auto poisson = section.object.find("do_poisson"); poisson && poisson->boolean())
    output.error_model = ErrorModel::poisson;
  read(section, "poisson_floor", output.poisson_floor);
  read(section, "save_sums", output.save_sums);
  if (const auto empty = section.object.find("empty")) output.empty = static_cast<float>(empty->number());
}

void read_integrator_method(const ConfigSection& section, OutputSetup& output) {
  if (section.has("integrator_method") || section.has("integrator_name")) output.reducer = Reducer::mean;
  const auto method = section.find({"integrator_name", "integrator_method"});
  if (!method) return;
  static const std::vector<std::string> means{"integrate1d",
                                              "integrate1d_ng",
                                              "integrate2d",
                                              "integrate2d_ng",
                                              "integrate_fiber",
                                              "integrate1d_fiber",
                                              "integrate2d_fiber",
                                              "integrate1d_grazing_incidence",
                                              "integrate2d_grazing_incidence"};
  const std::string name = lower_case(trim(method->text()));
  if (name == "sigma_clip" || name == "sigma_clip_ng") {
    output.reducer = Reducer::sigma_clip;
  } else if (name == "medfilt1d_ng") {
    output.reducer = Reducer::median;
  } else if (name == "integrate_radial") {
    if (!is_azimuthal_profile(output)) method->refuse("needs the unit chi_deg or chi_rad");
  } else if (std::count(means.begin(), means.end(), name) == 0) {
    method->refuse(
        "{} is not supported; use integrate1d, integrate2d, integrate_radial, sigma_clip or medfilt1d_ng",
        in_quotes(name));
  }
}

void read_extra_options(const JsonValue& extra, OutputSetup& output) {
  extra.expect_keys({"thres", "max_iter", "percentile", "quantile", "npt_rad", "radial_unit"});
  if (const auto threshold = extra.find("thres")) output.clip_threshold = threshold->finite_number();
  if (const auto passes = extra.find("max_iter")) output.clip_iterations = passes->integer();
  for (const auto& [key, whole] : {std::pair{"percentile", 100}, std::pair{"quantile", 1}}) {
    const auto value = extra.find(key);
    if (!value) continue;
    const auto ends = value->is_list() ? value->pair() : std::vector{*value, *value};
    output.quantiles.low = std::min(ends[0].finite_number(), ends[1].finite_number()) / whole;
    output.quantiles.high = std::max(ends[0].number(), ends[1].number()) / whole;
  }
  if (const auto bins = extra.find("npt_rad")) output.ring_bins = bin_count(*bins).value_or(output.ring_bins);
  if (const auto unit = extra.find("radial_unit")) output.radial_unit = read_unit(*unit, output.sample);
}

std::vector<PixelMap> read_paths(const ConfigSection& section, const JsonValue& value) {
  std::vector<PixelMap> specs;
  for (const JsonValue& item : value.is_list() ? value.list() : std::vector{value}) {
    if (item.is_null()) continue;
    const bool commas_part_files = section.version == 1 && !value.is_list();
    for (const std::string& spec : commas_part_files ? split(item.text(), ',') : std::vector{item.text()}) {
      if (!trim(spec).empty()) specs.push_back({locate(spec, section.file, item.place(), *section.notices)});
    }
  }
  return specs;
}

void read_analysis(const ConfigSection& section, Analysis& analysis) {
  if (section.has("subtract")) analysis.subtract.clear();
  if (const auto blank = section.find({"subtract"}); blank && !section.overrides->blank)
    analysis.subtract = locate(blank->text(), section.file, blank->place(), *section.notices);
  if (section.has("subtract_scale")) analysis.subtract_scale = 1;
  if (const auto scale = section.find({"subtract_scale"})) analysis.subtract_scale = scale->finite_number();
  if (section.has("baseline")) analysis.baseline.clear();
  if (const auto baseline = section.find({"baseline"})) analysis.baseline = baseline->text();
  for (const auto& [key, texts] :
       {std::pair{"window", &analysis.windows}, {"fit", &analysis.fits}, {"strain", &analysis.strains}}) {
    if (section.has(key)) texts->clear();
    const auto value = section.find({key});
    if (!value) continue;
    for (const JsonValue& one : value->is_list() ? value->list() : std::vector{*value})
      texts->push_back(one.text());
  }
}

}  // namespace

bool ConfigSection::has(std::string_view key) const {
  const auto keys = object.keys();
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

std::optional<JsonValue> ConfigSection::find(std::initializer_list<const char*> keys) const {
  for (const char* key : keys) {
    if (key == nullptr) continue;
    if (auto value = object.find(key)) return value;
  }
  return std::nullopt;
}

bool ConfigSection::cancelled(const char* flag) const {
  const auto wanted = find({flag});
  if (!wanted || wanted->boolean()) return false;
  if (version > 4) note_ignored(*wanted, "set the keys that it stands for to null");
  return version <= 4;
}

void ConfigSection::note_ignored(const JsonValue& key, std::string_view remedy) const {
  notices->push_back(fmt::format("{} has no effect, as in pyFAI; {}", key.place(), remedy));
}

std::vector<std::string> correction_keys() {
  std::vector<std::string> keys;
  for (const CorrectionKind& kind : correction_kinds) {
    for (const char* key : {kind.key, kind.old_key, kind.flag}) {
      if (key != nullptr) keys.emplace_back(key);
    }
  }
  return keys;
}

void read_correction_files(const ConfigSection& section, Corrections& files) {
  for (const CorrectionKind& kind : correction_kinds) {
    if (section.has(kind.key)) (files.*kind.member).clear();
    const auto value = section.find({kind.key, kind.old_key});
    if (!value || section.cancelled(kind.flag)) continue;
    if ((section.overrides->corrections.*kind.member).empty())
      files.*kind.member = read_paths(section, *value);
  }
}

std::vector<std::string> output_keys() {
  return correction_keys() +
         split(
             "comment nbpt_rad nbpt_azim do_2d unit azimuth_unit chi_discontinuity_at_0 radial_range "
             "radial_range_min radial_range_max do_radial_range azimuth_range azimuth_range_min "
             "azimuth_range_max azimuthal_range_min azimuthal_range_max do_azimuthal_range do_azimuth_range "
             "npt_ip npt_oop unit_ip unit_oop ip_range oop_range integration_1d vertical_integration "
             "integrator_class method opencl_device do_opencl correct_solid_angle do_solid_angle "
             "detector_mask normalization_factor polarization_description polarization_factor "
             "polarization_offset do_polarization error_model do_poisson poisson_floor save_sums empty "
             "integrator_method integrator_name extra_options subtract subtract_scale baseline window fit "
             "strain",
             ' ');
}

void forget_axes(OutputSetup& output) {
  output.unit = output.azimuth_unit = "";
  output.npt = output.npt_azim = std::nullopt;
  output.radial_range = output.azimuth_range = std::nullopt;
}

bool is_azimuthal_profile(const OutputSetup& output) {
  return !output.unit.empty() && is_azimuth(geometry::find_unit(output.unit, "the unit").quantity);
}

void read_output(const ConfigSection& section, OutputSetup& output) {
  read_integrator_class(section, output);
  if (output.grazing) {
    read_fibre_axes(section, output);
  } else {
    read_axes(section, output);
  }
  if (const auto method = section.object.find("method"); method && !section.overrides->split)
    output.split = read_method(section, *method);
  read_corrections(section, output);
  read_errors(section, output);
  read_integrator_method(section, output);
  read_analysis(section, output.analysis);
  if (const auto extra = section.object.find("extra_options")) read_extra_options(*extra, output);
}

}  // namespace ringfold::config
