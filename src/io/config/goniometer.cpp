#include "io/config/goniometer.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "compute/geometry/calibration.hpp"
#include "compute/geometry/portable_math.hpp"

namespace ringfold::config {
namespace {

/// In the order of Pose, and then the wavelength.
constexpr std::array<const char*, 7> formula_keys{"dist_expr", "poni1_expr", "poni2_expr",     "rot1_expr",
                                                  "rot2_expr", "rot3_expr",  "wavelength_expr"};
constexpr std::size_t required_formulas = 3;

void check_content(const JsonValue& document, const std::string& file, Notices& notices) {
  constexpr std::string_view title = "goniometer calibration v";
  const auto content = document.find("content");
  const std::string text = content ? lower_case(trim(content->text())) : "";
  if (!text.starts_with(title)) {
    throw Refused(
        "{} is not a goniometer file, since its \"content\" does not say so; give the file that pyFAI's "
        "Goniometer.save() wrote, and a config with --config",
        file);
  }
  const std::string version = text.substr(title.size());
  if (version == "1.0") {
    notices.push_back(file + " has version 1.0, which pyFAI no longer reads; it is read as version 1.1");
  } else if (version != "1.1" && version != "2") {
    document.refuse("version {} is not one of the versions 1.0, 1.1 and 2 that ringfold reads",
                    in_quotes(version));
  }
}

std::vector<std::string> names_in(const std::optional<JsonValue>& list) {
  std::vector<std::string> names;
  for (const JsonValue& name : list ? list->list() : std::vector<JsonValue>{})
    names.emplace_back(trim(name.text()));
  return names;
}

bool is_extended(const JsonValue& function) {
  const auto content = function.find("content");
  const std::string kind = content ? lower_case(trim(content->text())) : "geometrytransformation";
  if (kind != "geometrytransformation" && kind != "geometrytranslation" && kind != "extendedtransformation")
    function.refuse("expected a GeometryTransformation or an ExtendedTransformation, found {}",
                    in_quotes(kind));
  return kind == "extendedtransformation";
}

std::map<std::string, double> constants_of(const JsonValue& function) {
  std::map<std::string, double> constants{{"pi", geometry::pi}};
  if (is_extended(function)) constants.insert({{"hc", 12.398419843320026}, {"q", 1.602176634e-19}});
  if (const auto given = function.find("constants")) {
    for (const auto& [name, value] : given->members()) constants[name] = value.finite_number();
  }
  return constants;
}

std::vector<double> parameters_of(const JsonValue& document, const std::vector<std::string>& names) {
  const auto list = document.find("param");
  std::vector<double> values;
  for (const JsonValue& value : list ? list->list() : std::vector<JsonValue>{})
    values.push_back(value.finite_number());
  if (values.size() != names.size()) {
    document.refuse(
        "\"param\" has {}, but trans_function.param_names has {}{}", counted(std::ssize(values), "number"),
        counted(std::ssize(names), "name"),
        values.size() > names.size() ? "; is there a decimal comma?" : "; give a number for each");
  }
  return values;
}

}  // namespace

Goniometer::Goniometer(std::string_view text, const std::string& file, Notices& notices) {
  const JsonValue document = JsonValue::parse(text, file);
  check_content(document, file, notices);
  document.expect_keys({"content", "detector", "detector_config", "pixel1", "pixel2", "splinefile",
                        "max_shape", "wavelength", "param", "param_names", "pos_names", "trans_function",
                        "comment"});
  calibration_.file = file;
  calibration_.detector = geometry::read_goniometer_detector(document);
  if (const auto wavelength = document.find("wavelength"); wavelength && wavelength->number() != 0)
    calibration_.wavelength_m = geometry::checked_wavelength(wavelength->number(), wavelength->place());

  const JsonValue function = document.at("trans_function");
  function.expect_keys(std::vector<std::string>(formula_keys.begin(), formula_keys.end()) +
                       std::vector<std::string>{"content", "param_names", "pos_names", "constants"});
  motors_ =
      function.find("pos_names") ? names_in(function.find("pos_names")) : std::vector<std::string>{"pos"};
  const std::vector<std::string> parameters = names_in(function.find("param_names"));
  std::vector<std::string> names = motors_ + parameters;
  values_ = std::vector<double>(motors_.size()) + parameters_of(document, parameters);
  for (const auto& [name, value] : constants_of(function)) {
    names.push_back(name);
    values_.push_back(value);
  }
  std::vector<std::string> sorted = names;
  std::sort(sorted.begin(), sorted.end());
  if (const auto twice = std::adjacent_find(sorted.begin(), sorted.end()); twice != sorted.end())
    function.refuse("{} names two of the motors, parameters and constants; rename one", in_quotes(*twice));

  for (const char* key : formula_keys) {
    // Only an ExtendedTransformation may leave a rotation out.
    const bool is_required =
        formulas_.size() < (is_extended(function) ? required_formulas : formula_keys.size() - 1);
    const auto formula = is_required ? function.at(key) : function.find(key);
    formulas_.emplace_back();
    if (formula)
      formulas_.back().emplace(formula->is_text() ? formula->text() : number_text(formula->number()), names,
                               formula->place());
  }
}

geometry::Placement Goniometer::at(std::span<const double> positions) {
  std::copy(positions.begin(), positions.end(), values_.begin());
  std::array<double, formula_keys.size()> found{};
  const auto refuse = [&](std::size_t k, const char* expected) {
    std::vector<std::string> where;
    for (std::size_t i = 0; i < motors_.size(); ++i)
      where.push_back(fmt::format("{} = {:g}", motors_[i], positions[i]));
    throw Refused("{}: {} gives {:g} at {}, which is not {}; check the formula, and the motor's unit",
                  calibration_.file, formula_keys[k], found[k], join(where, ", "), expected);
  };
  for (std::size_t k = 0; k < found.size(); ++k) {
    if (auto& formula = formulas_[k]) found[k] = (*formula)(values_);
    if (!(std::abs(found[k]) < 1e6)) refuse(k, "a length in metres or an angle in radians");
  }
  if (found[0] < 1e-9) refuse(0, "a distance above 0");
  if (formulas_.back() && attempt([&] { geometry::checked_wavelength(found[6], ""); }))
    refuse(6, "a wavelength in metres");
  return {Pose{found[0], found[1], found[2], found[3], found[4], found[5]}, found[6]};
}

}  // namespace ringfold::config
