// Scenes that change from frame to frame, with a known truth to find. docs/simulate.md gives their numbers.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/results/description.hpp"

namespace ringfold::simulate {

/// Counts in a pixel at right angles to the beam, against q in nm^-1.
using Profile = std::function<double(double q)>;

/// What one frame shows: a sum of the experiment's profiles.
struct Exposure {
  struct Share {
    double amount = 0;
    /// The lattice's strain. The rings move inwards by as much.
    double isotropic = 0;
    double xx = 0;
    double yy = 0;
    double xy = 0;
  };
  std::vector<Share> shares;  ///< One for each profile.
};

struct Experiment {
  Index side = 0;  ///< Of the square detector, in pixels.
  double distance_m = 0.05;
  results::Scan scan{};
  std::vector<Profile> profiles{};
  std::function<Exposure(Index frame)> exposure{};
  std::vector<results::Series> series{};  ///< Motors, and the truth under names that begin with "true_".
};

/// Empty for any other name. Without `frames`, it has its own number of them.
std::optional<Experiment> make_experiment(const std::string& name, std::optional<Index> frames);

}  // namespace ringfold::simulate
