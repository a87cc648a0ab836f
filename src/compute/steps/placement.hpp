// Where each row of an XRD-CT scan lies in the sinogram. Only the motors decide that, so the order of the
// rows does not matter: zigzag, interlaced, or one scan for each translation.
#pragma once

#include <span>
#include <vector>

#include "base/types.hpp"

namespace ringfold::steps {

struct Placement {
  Index translations = 0;  ///< They rise in even steps.
  double first_translation = 0;
  double translation_step = 0;
  std::vector<double> angles_deg;  ///< Rising.
  /// For each row, angle x translations + translation; -1 where a motor has no finite value.
  std::vector<Index> cell_of_row;

  Index cells() const { return translations * std::ssize(angles_deg); }
  void fields(auto& visit) {
    visit(translations, first_translation, translation_step, angles_deg, cell_of_row);
  }
};

/// Throws Refused where the motors do not make a grid.
Placement place_rows(std::span<const double> translation, std::span<const double> rotation_deg);

/// The widest range of directions, of the 180 degrees, in which there is no projection.
double widest_gap_deg(std::span<const double> angles_deg);

}  // namespace ringfold::steps
