#include "compute/geometry/parallax.hpp"

#include <algorithm>
#include <cmath>

#include "base/json_value.hpp"
#include "base/text.hpp"

namespace ringfold::geometry {
namespace {

constexpr std::string_view sensor_table =
#include "tables/sensors.inc"
    ;

/// Interpolating between this many shifts is exact to about 1e-12 m.
constexpr Index steps = 4096;

/// How far a ray gets along the sensor's plane, on average, if it is absorbed.
double shift_of(const Parallax& sensor, double sine, double cosine) {
  const long double depth = sensor.attenuation_per_m * sensor.thickness_m / cosine;
  const bool all_absorbed = sensor.thickness_m == 0 || depth > 100;
  return sine / sensor.attenuation_per_m *
         static_cast<double>(all_absorbed ? 1 : 1 - depth / std::expm1(depth));
}

/// Solves entry + shift(entry) = recorded by bisection, which holds however weakly the sensor absorbs.
double shift_at_recorded(const Parallax& sensor, double distance, double recorded) {
  double low = 0;
  double high = std::min(recorded, 1 / sensor.attenuation_per_m);
  for (int halving = 0; halving < 32; ++halving) {
    const double shift = (low + high) / 2;
    const double entry = recorded - shift;
    const double path = std::sqrt(entry * entry + distance * distance);
    (shift_of(sensor, entry / path, distance / path) > shift ? low : high) = shift;
  }
  return (low + high) / 2;
}

}  // namespace

double sensor_attenuation(const std::string& material, double wavelength_m, const std::string& what) {
  const JsonValue materials = JsonValue::parse(sensor_table, "sensors.json").at("materials");
  const auto entry = materials.find(material);
  if (!entry)
    throw Refused("{}: unknown sensor material {}; use one of {}", what, in_quotes(material),
                  join(materials.keys(), ", "));
  const auto energies = entry->at("energy_kev").list();
  const auto values = entry->at("mass_attenuation_cm2_g").list();
  const double energy = hc_kev_m / wavelength_m;
  // Linear, not log-log: calibrations were refined with pyFAI's value.
  for (std::size_t k = 0; k + 1 < energies.size(); ++k) {
    const double low = energies[k].number();
    const double high = energies[k + 1].number();
    if (energy < low || energy >= high) continue;
    const double share = (energy - low) / (high - low);
    const double per_mass = values[k].number() + share * (values[k + 1].number() - values[k].number());
    return 100 * entry->at("density_g_cm3").number() * per_mass;
  }
  throw Refused("{}: the absorption of {} is not known at {:g} keV; check the wavelength, which is in metres",
                what, material, energy);
}

ParallaxCorrection::ParallaxCorrection(const Parallax& sensor, double distance_m)
    : distance_m_(distance_m), shifts_m_(steps + 2, 1 / sensor.attenuation_per_m) {
  for (Index k = 0; k < steps; ++k) {
    const double sine = static_cast<double>(k) / steps;
    shifts_m_[k] = shift_at_recorded(sensor, distance_m, distance_m * sine / std::sqrt(1 - sine * sine));
  }
}

void ParallaxCorrection::apply(std::span<double> along1, std::span<double> along2) const {
  for (std::size_t i = 0; i < along1.size(); ++i) {
    const double radius2 = along1[i] * along1[i] + along2[i] * along2[i];
    const double place = steps * std::sqrt(radius2 / (radius2 + distance_m_ * distance_m_));
    if (!(place > 0)) continue;
    const auto k = static_cast<Index>(place);
    const double shift = shifts_m_[k] + (place - k) * (shifts_m_[k + 1] - shifts_m_[k]);
    const double scale = 1 - shift / std::sqrt(radius2);
    along1[i] *= scale;
    along2[i] *= scale;
  }
}

}  // namespace ringfold::geometry
