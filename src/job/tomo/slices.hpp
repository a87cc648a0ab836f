// The back-projection is shared out by bins, but a result is written by voxels. So the slices wait in files
// in the folder of the unfinished result, which removes them when it is done. A lone rank keeps them in
// memory if they fit.
#pragma once

#include "compute/codec/aligned.hpp"
#include "compute/steps/placement.hpp"
#include "io/results/result.hpp"
#include "job/farm/farm.hpp"

namespace ringfold::tomo {

/// What every rank needs to know.
struct Geometry {
  steps::Placement placement;  ///< A bad row has no cell.
  double axis = 0;             ///< Counted in translations.
  bool subtract_air = false;

  Index voxels() const { return placement.translations * placement.translations; }
  void fields(auto& visit) { visit(placement, axis, subtract_air); }
};

class Slices {
 public:
  /// Collective. Borrows the input and the geometry. Throws Refused where `memory_bytes` cannot be had.
  Slices(job::Team& team, std::span<const results::Result> input, const Geometry& geometry,
         Index memory_bytes);

  /// Collective.
  void reconstruct(const results::Target& target, const Observer& observer);
  /// Into rows that hold I for each output.
  void read(std::span<const Index> voxels, const RowLayout& layout, std::span<std::byte> rows);

 private:
  /// Neighbouring bins of one sector, whose sinograms are in memory together. Its file is
  /// [block][voxel][bin].
  struct Strip {
    Index output = 0;
    Index sector = 0;
    Range bins;
  };

  std::string path_of(Index strip) const;
  void make(Index strip, const Heartbeat& heartbeat);

  job::Team& team_;
  std::span<const results::Result> input_;
  const Geometry& geometry_;
  std::vector<Strip> strips_;
  std::string prefix_;
  bool stays_in_memory_ = false;
  std::vector<codec::AlignedVector<float>> kept_;  ///< The blocks of the only strip.
  std::vector<float> buffer_;
};

}  // namespace ringfold::tomo
