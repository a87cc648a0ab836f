#include "compute/geometry/unit.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "compute/geometry/portable_math.hpp"

namespace ringfold::geometry {
namespace {

std::vector<Unit> all_units() {
  std::vector<Unit> units{
      {"r_mm", Quantity::radius, 1e3, "r", "mm"},
      {"r_m", Quantity::radius, 1, "r", "m"},
      {"d_m", Quantity::d_spacing, 1, "d", "m"},
      {"d_nm", Quantity::d_spacing, 1e9, "d", "nm"},
      {"d_A", Quantity::d_spacing, 1e10, "d", "angstrom"},
      {"d*2_nm^-2", Quantity::d_star_squared, 1, "d*2", "1/nm^2"},
      {"d*2_A^-2", Quantity::d_star_squared, 0.01, "d*2", "1/angstrom^2"},
      {"log10(q.m)_None", Quantity::log10_q_m, 1, "log10(q.m)", ""},
      {"log(q.nm)_None", Quantity::log_q_nm, 1, "log(q.nm)", ""},
      {"log(1+q.nm)_None", Quantity::log1p_q_nm, 1, "log(1+q.nm)", ""},
      {"log(1+q.A)_None", Quantity::log1p_q_angstrom, 1, "log(1+q.A)", ""},
      {"arcsinh(q.nm)_None", Quantity::arcsinh_q_nm, 1, "arcsinh(q.nm)", ""},
      {"arcsinh(q.A)_None", Quantity::arcsinh_q_angstrom, 1, "arcsinh(q.A)", ""},
  };
  const auto add_wavevector = [&units](const std::string& name, Quantity quantity) {
    units.push_back({name + "_nm^-1", quantity, 1, name, "1/nm"});
    units.push_back({name + "_A^-1", quantity, 0.1, name, "1/angstrom"});
  };
  const auto add_angle = [&units](const std::string& name, Quantity quantity) {
    const std::string long_name = quantity == Quantity::two_theta ? "2theta" : name;
    units.push_back({name + "_deg", quantity, 180 / pi, long_name, "degrees"});
    units.push_back({name + "_rad", quantity, 1, long_name, "rad"});
  };
  add_wavevector("q", Quantity::q);
  add_wavevector("qx", Quantity::qx);
  add_wavevector("qy", Quantity::qy);
  add_wavevector("qip", Quantity::q_in_plane);
  add_wavevector("qoop", Quantity::q_out_of_plane);
  add_wavevector("qtot", Quantity::q_total);
  add_wavevector("qxgi", Quantity::q_horizontal);
  add_wavevector("qygi", Quantity::q_vertical);
  add_wavevector("qzgi", Quantity::q_beam);
  add_angle("2th", Quantity::two_theta);
  add_angle("chi", Quantity::chi);
  add_angle("chigi", Quantity::chi_grazing);
  add_angle("scattering_angle_vert", Quantity::scattering_angle_vertical);
  add_angle("scattering_angle_horz", Quantity::scattering_angle_horizontal);
  add_angle("exit_angle_vert", Quantity::exit_angle_vertical);
  add_angle("exit_angle_horz", Quantity::exit_angle_horizontal);
  return units;
}

}  // namespace

Unit find_unit(std::string_view name, std::string_view what) {
  const std::string wanted = lower_case(trim(name));
  std::vector<std::string> names;
  for (const Unit& unit : all_units()) {
    if (lower_case(unit.name) == wanted) return unit;
    names.push_back(unit.name);
  }
  const std::string hint = suggestion(name, names);
  throw Refused("{}: unknown unit {}{}", std::string(what), in_quotes(name),
                hint.empty() ? "; use one of " + join(names, ", ") : hint);
}

bool needs_wavelength(Quantity quantity) {
  return quantity != Quantity::two_theta && quantity != Quantity::radius && quantity != Quantity::chi &&
         quantity < Quantity::scattering_angle_vertical;
}

bool needs_sample(Quantity quantity) { return quantity >= Quantity::q_in_plane; }

bool is_signed(Quantity quantity) {
  return quantity == Quantity::log10_q_m || quantity == Quantity::log_q_nm || quantity >= Quantity::chi;
}

bool is_azimuth(Quantity quantity) { return quantity == Quantity::chi || quantity == Quantity::chi_grazing; }

}  // namespace ringfold::geometry
