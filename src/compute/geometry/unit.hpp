// The coordinates that pixels are binned in, under pyFAI's names.
#pragma once

#include <string>
#include <string_view>

#include "ringfold/geometry.hpp"

namespace ringfold::geometry {

/// Computed in nm^-1, radians or metres. The functions below rely on the order.
enum class Quantity {
  q,
  two_theta,
  radius,
  d_spacing,
  d_star_squared,
  log10_q_m,
  log_q_nm,
  log1p_q_nm,
  log1p_q_angstrom,
  arcsinh_q_nm,
  arcsinh_q_angstrom,
  chi,
  qx,
  qy,
  // These depend on how the sample lies.
  q_in_plane,
  q_out_of_plane,
  q_total,
  q_horizontal,
  q_vertical,
  q_beam,
  chi_grazing,
  scattering_angle_vertical,
  scattering_angle_horizontal,
  exit_angle_vertical,
  exit_angle_horizontal,
};

struct Unit {
  std::string name;  ///< "q_A^-1"
  Quantity quantity = Quantity::q;
  double scale = 1;       ///< From the computed quantity to the unit.
  std::string long_name;  ///< "q"
  std::string symbol;     ///< As NeXus spells it: "1/angstrom".

  void fields(auto& visit) { visit(name, quantity, scale, long_name, symbol); }
};

/// Ignores letter case. Throws Refused, with a message that starts with `what`.
Unit find_unit(std::string_view name, std::string_view what);

bool needs_wavelength(Quantity quantity);
bool needs_sample(Quantity quantity);
bool is_signed(Quantity quantity);
/// An angle around the beam, with a cut.
bool is_azimuth(Quantity quantity);

}  // namespace ringfold::geometry
