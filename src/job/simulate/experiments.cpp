#include "job/simulate/experiments.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.hpp"
#include "compute/steps/peak.hpp"

namespace ringfold::simulate {
namespace {

/// The rings of a simple cubic lattice, with these areas.
Profile cubic(double lattice_angstrom, std::vector<double> areas) {
  return [lattice_angstrom, areas = std::move(areas)](double q) {
    double counts = 0;
    for (std::size_t ring = 0; ring < areas.size(); ++ring) {
      const double center =
          20 * std::numbers::pi / lattice_angstrom * std::sqrt(static_cast<double>(ring + 1));
      counts += steps::pseudo_voigt(q, {.center = center, .fwhm = 0.7, .area = areas[ring], .fraction = 0.2});
    }
    return counts;
  };
}

/// Air, and the phases alpha and beta.
std::vector<Profile> two_phases() {
  return {[](double q) { return 10 + 60 * std::exp(-q / 14); }, cubic(4.0, {1000, 600, 400, 200, 300, 150}),
          cubic(3.4, {800, 500, 300, 250})};
}

double square(double value) { return value * value; }

/// The share of the way from the first of `count` steps to the last.
double share_of_way(Index step, Index count) {
  return count > 1 ? static_cast<double>(step) / static_cast<double>(count - 1) : 0;
}

Index side_of_scan(const std::string& scene, Index frames) {
  constexpr Index least = 3;
  const auto side = static_cast<Index>(std::sqrt(static_cast<double>(frames)));
  if (side * side != frames || side < least) {
    throw Refused("--frames {}: the scene {} is a square scan; take a square number, such as {}", frames,
                  scene, std::max(side, least) * std::max(side, least));
  }
  return side;
}

Experiment heating(Index frames) {
  const auto kelvin = [frames](Index frame) { return 300 + 600 * share_of_way(frame, frames); };
  Experiment experiment{.side = 256, .scan = {{frames}, false, {}}, .profiles = two_phases()};
  experiment.exposure = [kelvin](Index frame) {
    // A smooth step, from 550 to 700 K.
    const double way = std::clamp((kelvin(frame) - 550) / 150, 0.0, 1.0);
    const double beta = way * way * (3 - 2 * way);
    const double warming = kelvin(frame) - 300;
    return Exposure{{{1}, {1 - beta, 4e-5 * warming}, {beta, 6e-5 * warming}}};
  };
  experiment.series = {{"temperature", "K", {}},
                       {"true_beta_share", "", {}},
                       {"true_alpha_lattice", "angstrom", {}},
                       {"true_beta_lattice", "angstrom", {}}};
  for (Index frame = 0; frame < frames; ++frame) {
    const auto shares = experiment.exposure(frame).shares;
    experiment.series[0].values.push_back(kelvin(frame));
    experiment.series[1].values.push_back(shares[2].amount);
    experiment.series[2].values.push_back(4.0 * (1 + shares[1].isotropic));
    experiment.series[3].values.push_back(3.4 * (1 + shares[2].isotropic));
  }
  return experiment;
}

/// A plate of alpha, pulled along x, around a round grain of beta that carries no load. Kirsch's stresses
/// around a hole give its strain. x and y are in millimetres.
Exposure pulled_plate(double x, double y) {
  constexpr double radius = 0.3;
  constexpr double far_strain = 1e-3;
  constexpr double poisson_ratio = 0.3;
  const double near = square(radius) / (x * x + y * y);
  if (near > 1) return {{{1}, {0}, {1}}};
  const double angle = std::atan2(y, x);
  const double fourfold = 1.5 * near * near - near;
  const double xx = 1 - 1.5 * near * std::cos(2 * angle) + fourfold * std::cos(4 * angle);
  const double yy = -0.5 * near * std::cos(2 * angle) - fourfold * std::cos(4 * angle);
  const double xy = -0.5 * near * std::sin(2 * angle) + fourfold * std::sin(4 * angle);
  return {{{1},
           {.amount = 3,
            .xx = far_strain * (xx - poisson_ratio * yy),
            .yy = far_strain * (yy - poisson_ratio * xx),
            .xy = far_strain * (1 + poisson_ratio) * xy},
           {0}}};
}

Experiment strain_map(Index side) {
  const auto place = [side](Index step) { return 2 * share_of_way(step, side) - 1; };
  Experiment experiment{.side = 128, .scan = {{side, side}, false, {}}, .profiles = two_phases()};
  experiment.exposure = [=](Index frame) { return pulled_plate(place(frame % side), place(frame / side)); };
  std::vector<double> places(side);
  for (Index step = 0; step < side; ++step) places[step] = place(step);
  experiment.scan.axes = {{"y", "y", "mm", places, {}}, {"x", "x", "mm", places, {}}};
  experiment.series = {
      {"true_beta_share", "", {}}, {"true_exx", "", {}}, {"true_eyy", "", {}}, {"true_exy", "", {}}};
  for (Index frame = 0; frame < side * side; ++frame) {
    const auto shares = experiment.exposure(frame).shares;
    experiment.series[0].values.push_back(shares[2].amount);
    experiment.series[1].values.push_back(shares[1].xx);
    experiment.series[2].values.push_back(shares[1].yy);
    experiment.series[3].values.push_back(shares[1].xy);
  }
  return experiment;
}

/// A rod of alpha with two grains of beta and a pore, in a zigzag scan. Lengths are in millimetres.
Experiment phantom(Index side) {
  constexpr double axis = 0.02;
  const auto translation = [side](Index frame) {
    return share_of_way(frame / side % 2 == 0 ? frame % side : side - 1 - frame % side, side) - 0.5;
  };
  const auto degrees = [side](Index frame) {
    const Index line = frame / side;
    return 180 * static_cast<double>(line) / static_cast<double>(side);
  };
  Experiment experiment{.side = 128, .scan = {{side * side}, false, {}}, .profiles = two_phases()};
  experiment.exposure = [=](Index frame) {
    const double angle = degrees(frame) * std::numbers::pi / 180;
    const auto chord = [&](double x, double y, double radius) {
      const double off = translation(frame) - axis - (x * std::cos(angle) - y * std::sin(angle));
      return 2 * std::sqrt(std::max(0.0, square(radius) - square(off)));
    };
    const double beta = chord(0.16, -0.1, 0.13) + chord(-0.1, 0.2, 0.08);
    return Exposure{{{1}, {chord(0, 0, 0.4) - beta - chord(-0.17, -0.13, 0.07)}, {beta}}};
  };
  experiment.series = {{"rotation", "degrees", {}}, {"translation", "mm", {}}};
  for (Index frame = 0; frame < side * side; ++frame) {
    experiment.series[0].values.push_back(degrees(frame));
    experiment.series[1].values.push_back(translation(frame));
  }
  return experiment;
}

/// Repeated frames of a buffer, with spheres in it or without. With them, a bubble passes in frame 7.
Experiment solution(Index frames, bool has_spheres) {
  const Profile buffer = [](double q) { return 300 + 30 / (q * q + 0.05); };
  const Profile spheres = [](double q) {
    const double phase = 3 * q;  // Their radius is 3 nm.
    return 2000 * square(3 * (std::sin(phase) - phase * std::cos(phase)) / (phase * phase * phase));
  };
  const Profile bubble = [](double q) { return 1 / (square(q * q) + 1e-3); };
  return {.side = 256,
          .distance_m = 0.8,
          .scan = {{frames}, false, {}},
          .profiles = {buffer, spheres, bubble},
          .exposure = [has_spheres](Index frame) {
            return Exposure{{{1}, {has_spheres ? 1.0 : 0.0}, {has_spheres && frame == 7 ? 1.0 : 0.0}}};
          }};
}

}  // namespace

std::optional<Experiment> make_experiment(const std::string& name, std::optional<Index> frames) {
  if (name == "heating") return heating(frames.value_or(100));
  if (name == "strain") return strain_map(side_of_scan(name, frames.value_or(32 * 32)));
  if (name == "phantom") return phantom(side_of_scan(name, frames.value_or(48 * 48)));
  if (name == "saxs" || name == "buffer") return solution(frames.value_or(20), name == "saxs");
  return std::nullopt;
}

}  // namespace ringfold::simulate
