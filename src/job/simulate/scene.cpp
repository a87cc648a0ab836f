#include "job/simulate/scene.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "compute/geometry/mount.hpp"
#include "compute/geometry/strip.hpp"
#include "job/simulate/film.hpp"

namespace ringfold::simulate {
namespace {

constexpr FrameShape eiger_4m{2167, 2070};

constexpr const char* eiger_lines = "Detector: Eiger4M\nDetector_config: {\"orientation\": 3}\n";
constexpr const char* tutorial_pose = "Distance: 1.0\nPoni1: 0.0\nPoni2: 0.0\nRot1: 0.0\nRot2: 0.0\n";
constexpr const char* powder_pose =
    "Distance: 0.15\nPoni1: 0.0812625\nPoni2: 0.077625\nRot1: 0.02\nRot2: -0.01\n";
constexpr const char* small_lines =
    "Detector: Detector\n"
    "Detector_config: {\"pixel1\": 5.5e-05, \"pixel2\": 5.5e-05, \"max_shape\": [256, 256], \"orientation\": "
    "3}\n"
    "Distance: 0.0135\nPoni1: 0.00704\nPoni2: 0.00704\nRot1: 0.02\nRot2: -0.01\n";

/// The rings of a simple cubic lattice, 100 to 3000 counts high, on a falling background.
Profile powder(double ring_width) {
  constexpr double first_ring = 10;
  constexpr std::array<std::pair<int, double>, 16> rings{{{1, 1400},
                                                          {2, 3000},
                                                          {3, 900},
                                                          {4, 500},
                                                          {5, 1800},
                                                          {6, 700},
                                                          {8, 250},
                                                          {9, 1100},
                                                          {10, 600},
                                                          {11, 350},
                                                          {12, 100},
                                                          {13, 200},
                                                          {14, 450},
                                                          {16, 120},
                                                          {17, 300},
                                                          {18, 220}}};
  return [=](double q) {
    double counts = 8 + 170 * std::exp(-q / 14);
    for (const auto& [order, height] : rings) {
      const double offset = (q - first_ring * std::sqrt(order)) / ring_width;
      if (std::abs(offset) < 6) counts += height * std::exp(-offset * offset / 2);
    }
    return counts;
  };
}

Scene expose(FrameShape shape, PixelType type, const std::string& lines, const Profile& profile,
             bool marks_gaps) {
  Scene scene{shape, type, fmt::format("poni_version: 2.1\n{}Rot3: 0.0\nWavelength: 1e-10\n", lines), {}};
  Notices notices;
  const Calibration calibration = geometry::parse_poni(scene.poni, "the scene", notices);
  const geometry::ModelTable models;
  const geometry::Mounted mounted =
      geometry::mount(*models.find(calibration.detector.name), calibration, {}, shape);
  const geometry::Geometry where{mounted.detector, calibration.pose, calibration.wavelength_m, {}};

  // The table is much finer than a pixel.
  constexpr double steps_per_unit = 2048;
  std::vector<float> table;
  geometry::Strip strip(where);
  scene.means.reserve(shape.pixels());
  for (Index row = 0; row < shape.rows; ++row) {
    strip.move_to(row, {0, shape.columns});
    for (const double q : strip.centres({geometry::Quantity::q})) {
      const auto step = static_cast<std::size_t>(q * steps_per_unit);
      while (table.size() <= step)
        table.push_back(static_cast<float>(profile((table.size() + 0.5) / steps_per_unit)));
      const bool is_gap = marks_gaps && mounted.mask[scene.means.size()] != 0;
      scene.means.push_back(is_gap ? std::numeric_limits<float>::quiet_NaN() : table[step]);
    }
  }
  return scene;
}

Scene eiger_powder(PixelType type) {
  return expose(eiger_4m, type, fmt::format("{}{}", eiger_lines, powder_pose), powder(0.06), true);
}

Scene dimmed(Scene scene, double factor) {
  for (float& mean : scene.means) mean = static_cast<float>(mean * factor);
  return scene;
}

/// The factor on the means at which this share of the pixels counts anything.
double factor_for_lit_share(const std::vector<float>& means, double share) {
  constexpr std::size_t sample_step = 37;
  double factor = 1e-6;
  for (int round = 0; round < 4; ++round) {  // The share is nearly in proportion to the factor.
    double lit = 0;
    double pixels = 0;
    for (std::size_t i = 0; i < means.size(); i += sample_step) {
      if (std::isnan(means[i])) continue;
      lit -= std::expm1(-factor * means[i]);
      ++pixels;
    }
    factor *= share * pixels / lit;
  }
  return factor;
}

Scene still_scene(const std::string& name) {
  if (name == "tutorial") {
    const Profile profile = [](double q) { return 100 / (1 + q * q); };
    Scene scene =
        expose(eiger_4m, PixelType::u32, fmt::format("{}{}", eiger_lines, tutorial_pose), profile, false);
    scene.offset_period = 500;
    return scene;
  }
  if (name == "powder") return eiger_powder(PixelType::u32);
  if (name == "sparse") return dimmed(eiger_powder(PixelType::u32), 0.002);
  if (name == "lit") {
    Scene scene = eiger_powder(PixelType::u16);
    const double factor = factor_for_lit_share(scene.means, 0.005);
    return dimmed(std::move(scene), factor);
  }
  if (name == "small")
    return dimmed(expose({256, 256}, PixelType::u16, small_lines, powder(0.25), false), 0.03);
  throw Refused("there is no scene '{}'; choose one of {}", name, scene_names);
}

}  // namespace

Scene make_scene(const std::string& name, std::optional<Index> frames) {
  if (const auto experiment = make_experiment(name, frames)) return film(*experiment);
  Scene scene = still_scene(name);
  scene.scan.shape = {frames.value_or(100)};
  return scene;
}

}  // namespace ringfold::simulate
