#include "job/simulate/film.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ringfold::simulate {
namespace {

constexpr double pixel_m = 150e-6;
constexpr double wavelength_nm = 0.05;
constexpr double table_steps = 16384;

/// What one pixel sees.
struct Ray {
  double place = 0;  ///< Its q, in steps of the profiles' tables.
  double solid_angle = 0;
  double x = 0;  ///< The unit scattering vector's parts across the beam.
  double y = 0;
};

double q_at(double two_theta) { return 4 * std::numbers::pi / wavelength_nm * std::sin(two_theta / 2); }

void add_share(const std::vector<Ray>& rays, const Exposure::Share& share, const double* table, float* mean) {
  for (const Ray& ray : rays) {
    const double strain =
        share.isotropic + share.xx * ray.x * ray.x + share.yy * ray.y * ray.y + 2 * share.xy * ray.x * ray.y;
    *mean++ += static_cast<float>(share.amount * ray.solid_angle *
                                  table[static_cast<Index>(ray.place * (1 + strain))]);
  }
}

}  // namespace

Scene film(const Experiment& experiment) {
  const auto side = static_cast<double>(experiment.side);
  const double beam_row = side / 2 - 0.25;
  const double beam_column = side / 2 + 0.125;
  // The tables reach well beyond the corners, which leaves room for any strain.
  const double q_step = q_at(std::atan(side * pixel_m / experiment.distance_m)) / table_steps;
  std::vector<Ray> rays;
  for (Index row = 0; row < experiment.side; ++row) {
    for (Index column = 0; column < experiment.side; ++column) {
      const double x = static_cast<double>(column) + 0.5 - beam_column;
      const double y = static_cast<double>(row) + 0.5 - beam_row;
      const double two_theta = std::atan(std::hypot(x, y) * pixel_m / experiment.distance_m);
      const double across = std::cos(two_theta / 2) / std::hypot(x, y);
      rays.push_back({q_at(two_theta) / q_step, std::pow(std::cos(two_theta), 3), x * across, y * across});
    }
  }
  std::vector<std::vector<double>> tables;
  for (const Profile& profile : experiment.profiles) {
    std::vector<double>& table = tables.emplace_back(static_cast<std::size_t>(table_steps));
    for (std::size_t step = 0; step < table.size(); ++step)
      table[step] = profile((static_cast<double>(step) + 0.5) * q_step);
  }

  const std::string poni = fmt::format(
      "poni_version: 2.1\nDetector: Detector\n"
      "Detector_config: {{\"pixel1\": {0:g}, \"pixel2\": {0:g}, \"max_shape\": [{1}, {1}], \"orientation\": "
      "3}}\n"
      "Distance: {2:g}\nPoni1: {3:.9g}\nPoni2: {4:.9g}\nRot1: 0.0\nRot2: 0.0\nRot3: 0.0\nWavelength: {5:g}\n",
      pixel_m, experiment.side, experiment.distance_m, beam_row * pixel_m, beam_column * pixel_m,
      wavelength_nm * 1e-9);
  const auto change = [rays, tables, exposure = experiment.exposure](Index frame, std::span<float> means) {
    std::fill(means.begin(), means.end(), 0.0F);
    const std::vector<Exposure::Share> shares = exposure(frame).shares;
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (shares[i].amount > 0) add_share(rays, shares[i], tables[i].data(), means.data());
    }
  };
  return {.shape = {experiment.side, experiment.side},
          .type = PixelType::u16,
          .poni = poni,
          .means = std::vector<float>(rays.size()),
          .scan = experiment.scan,
          .series = experiment.series,
          .change = change};
}

}  // namespace ringfold::simulate
