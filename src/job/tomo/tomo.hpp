// `tomo`: from the rows of an XRD-CT scan to a slice with a pattern in each voxel.
#pragma once

#include "job/analysis/derived.hpp"

namespace ringfold::tomo {

struct Tomography : analysis::Derivation {
  std::string translation;  ///< These two name motors of the input.
  std::string rotation;
  std::optional<double> axis;  ///< The translation at which the beam meets the rotation axis.
  bool subtract_air = false;
  Index memory_bytes = Index{512} << 20;  ///< For each rank's sinograms.
};

/// Collective; every rank has the same `job`.
job::Report run_tomo(job::Team& team, const Tomography& job, const Observer& observer);

}  // namespace ringfold::tomo
