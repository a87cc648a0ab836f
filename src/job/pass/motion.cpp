#include "job/pass/motion.hpp"

#include <cmath>
#include <map>

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "io/config/config.hpp"
#include "io/config/goniometer.hpp"

namespace ringfold::job {
namespace {

/// Beyond these, a number is more likely to be in another unit.
constexpr Interval likely_kev{0.01, 1000};

/// With a value for each selected frame.
io::Series values_of_selected(const DetectorInput& detector, const std::string& spec, const char* option,
                              Notices& notices) {
  io::Series series = detector.stack.read_values(spec, notices);
  std::vector<double> values;
  for (Index place = 0; place < detector.selected().size(); ++place) {
    const Index frame = detector.selected()[place];
    if (std::isfinite(values.emplace_back(series.values.at(frame)))) continue;
    throw Refused("{} {} is {:g} for frame {}; correct it, or leave that frame out with --frames", option,
                  spec, values.back(), frame);
  }
  series.values = std::move(values);
  return series;
}

/// How a value in this unit becomes keV. A wavelength has the power -1.
struct EnergyUnit {
  double factor = 1;
  int power = 1;

  double kev(double value) const { return power > 0 ? value * factor : factor / value; }
};

std::optional<EnergyUnit> energy_unit(const std::string& units) {
  constexpr double hc = geometry::hc_kev_m;
  const std::map<std::string, EnergyUnit> known{{"kev", {1}},
                                                {"ev", {1e-3}},
                                                {"m", {hc, -1}},
                                                {"nm", {hc * 1e9, -1}},
                                                {"a", {hc * 1e10, -1}},
                                                {"angstrom", {hc * 1e10, -1}},
                                                {"\u00c5", {hc * 1e10, -1}},
                                                {"\u212b", {hc * 1e10, -1}},
                                                {"angstroms", {hc * 1e10, -1}}};
  const auto found = known.find(lower_case(trim(units)));
  return found == known.end() ? std::nullopt : std::optional(found->second);
}

io::Series read_energies(const std::string& spec, DetectorInput& detector, Notices& notices) {
  if (const auto kev = to_number(spec); kev > 0) {
    throw Refused(
        "--energy names where each frame's value is, as in ::/energy; for {:g} keV, give --wavelength {:.8g}",
        *kev, geometry::hc_kev_m / *kev);
  }
  io::Series series = values_of_selected(detector, spec, "--energy", notices);
  const bool has_unit = !trim(series.units).empty();
  if (!has_unit) series.units = "keV";
  const auto unit = energy_unit(series.units);
  if (!unit) {
    throw Refused("--energy {} is in {}; name values in keV or eV, or wavelengths in angstrom, nm or m", spec,
                  in_quotes(series.units));
  }
  for (Index place = 0; place < std::ssize(series.values); ++place) {
    const double kev = unit->kev(series.values[place]);
    if (!(kev >= likely_kev.low && kev <= likely_kev.high)) {
      throw Refused("--energy {} is {:g} {} for frame {}, which is outside {:g} to {:g} keV; {}", spec,
                    series.values[place], series.units, detector.selected()[place], likely_kev.low,
                    likely_kev.high,
                    has_unit || kev <= 0 ? "correct it, or leave that frame out with --frames"
                                         : "values without units are taken as keV, so give them their units");
    }
    detector.placements[place].wavelength_m = geometry::hc_kev_m / kev;
  }
  return series;
}

void read_positions(const Motion& motion, Inputs& inputs, Notices& notices) {
  if (inputs.detectors.size() > 1)
    throw Refused(
        "--goniometer moves one detector, so it does not go with --multi-geometry; drop one of them");
  const std::string& file = motion.goniometer;
  config::Goniometer goniometer(config::read_config_text(file), file, notices);
  if (goniometer.motors().size() != motion.positions.size()) {
    throw Refused("{} has {} ({}), but there {} --position; give one for each motor, in that order", file,
                  counted(std::ssize(goniometer.motors()), "motor"), join(goniometer.motors(), ", "),
                  motion.positions.empty()       ? "is no"
                  : motion.positions.size() == 1 ? "is one"
                                                 : fmt::format("are {}", motion.positions.size()));
  }
  DetectorInput& detector = inputs.detectors[0];
  for (const std::string& spec : motion.positions)
    inputs.motion_series.push_back(values_of_selected(detector, spec, "--position", notices));
  std::vector<double> positions(motion.positions.size());
  for (std::size_t place = 0; place < detector.placements.size(); ++place) {
    for (std::size_t k = 0; k < positions.size(); ++k) positions[k] = inputs.motion_series[k].values[place];
    detector.placements[place] = goniometer.at(positions);
  }
  inputs.arm = goniometer.calibration();
}

/// Whether a motor's name, such as "mono_energy", has one of the words in it.
bool is_called(const io::Series& motor, std::string_view words) {
  std::string name = "_" + lower_case(motor.name) + "_";
  std::replace_if(
      name.begin(), name.end(), [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  const auto all = split(words, ' ');
  return std::any_of(all.begin(), all.end(), [&](const std::string& word) {
    return name.find("_" + word + "_") != std::string::npos;
  });
}

Interval travel_of(const io::Series& motor, const Inputs& inputs) {
  Interval travel{HUGE_VAL, -HUGE_VAL};
  const auto widen = [&travel](double value) {
    if (std::isfinite(value)) travel = {std::min(travel.low, value), std::max(travel.high, value)};
  };
  if (motor.axis >= 0) {
    std::for_each(motor.values.begin(), motor.values.end(), widen);
  } else {
    for (Index place = 0; place < inputs.frames_per_detector(); ++place)
      widen(motor.values.at(inputs.first().selected()[place]));
  }
  return travel;
}

}  // namespace

void read_motion(const Motion& motion, Inputs& inputs, Notices& notices) {
  if (motion == Motion{}) return;
  if (motion.goniometer.empty() && !motion.positions.empty())
    throw Refused("--position has no effect without --goniometer; give both");
  inputs.motion_series.clear();
  for (DetectorInput& detector : inputs.detectors) detector.placements.resize(detector.selected().size());
  if (!motion.goniometer.empty()) read_positions(motion, inputs, notices);
  for (DetectorInput& detector : inputs.detectors) {
    if (motion.energy.empty()) break;
    io::Series energies = read_energies(motion.energy, detector, notices);
    if (&detector == &inputs.first()) inputs.motion_series.push_back(std::move(energies));
  }
}

std::uint64_t hash_of(std::span<const geometry::Placement> placements, std::uint64_t seed) {
  for (const geometry::Placement& placement : placements) {
    const auto numbers = placement.numbers();
    seed = checksum(std::as_bytes(std::span(numbers)), seed);
  }
  return seed;
}

void warn_of_unheeded_motors(const Motion& motion, const Inputs& inputs,
                             std::span<const results::Series> of_rows, Notices& notices) {
  // A motor that holds its place still reads back differently each time, by less than this.
  constexpr double energy_jitter = 1e-4;
  constexpr double arm_jitter_deg_or_mm = 0.01;
  const bool follows_energy =
      !inputs.first().placements.empty() && inputs.first().placements[0].wavelength_m > 0;
  std::vector<io::Series> motors = inputs.info().metadata.motors;
  for (const results::Series& series : of_rows) {
    if (std::ranges::count(motors, series.name, &io::Series::name) == 0)
      motors.push_back({series.name, series.units, series.values, 0});
  }
  for (const io::Series& motor : motors) {
    const std::string units = lower_case(trim(motor.units));
    const bool is_energy =
        is_called(motor, "energy ene en wavelength lambda") || units == "kev" || units == "ev";
    const bool is_arm =
        is_called(motor,
                  "tth ttheta twotheta two_theta 2theta 2th delta del gamma gam nu arm detz det_z "
                  "detector_z detdist det_dist distance sdd");
    if (is_energy ? follows_energy : !is_arm || !motion.goniometer.empty()) continue;
    const Interval travel = travel_of(motor, inputs);
    const double jitter = is_energy        ? energy_jitter * std::abs(travel.high)
                          : units == "m"   ? arm_jitter_deg_or_mm / 1000
                          : units == "rad" ? arm_jitter_deg_or_mm / 57.3
                                           : arm_jitter_deg_or_mm;
    if (!(travel.high - travel.low > jitter)) continue;
    notices.push_back(fmt::format(
        "warning: the motor {} moves from {:g} to {:g}{}{}, but every frame is integrated with the same {}",
        motor.name, travel.low, travel.high, units.empty() ? "" : " ", motor.units,
        is_energy ? "wavelength; if it sets the beam's energy, give it with --energy"
                  : "geometry; if it moves the detector, give --goniometer and --position"));
  }
}

}  // namespace ringfold::job
