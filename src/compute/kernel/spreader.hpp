// Shares groups of pixels among the bins, for each frame at its own wavelength. See matrix/pixel_groups.hpp.
#pragma once

#include <memory>

#include "compute/kernel/bin_sums.hpp"
#include "compute/matrix/pixel_groups.hpp"

namespace ringfold::kernel {

/// The footprints of a few groups side by side, as quadratic pieces of the share that lies before some q.
struct GroupBlock {
  using Values = std::array<double, matrix::Regrouping::step>;

  std::array<Values, 4> knots;
  std::array<Values, 2> linear;     ///< Of the second and third piece.
  std::array<Values, 3> quadratic;  ///< Of each piece.
  double low;                       ///< Nothing in this block or a later one reaches below this,
  double high;                      ///< and nothing in it or an earlier one reaches above this.
};

class Spreader {
 public:
  Spreader(std::shared_ptr<const matrix::Regrouping> regrouping, ErrorModel model);

  Index groups() const { return std::ssize(regrouping_->groups); }

  /// Adds the sums of some groups, which begin at a multiple of Regrouping::step, to one frame's bins.
  void add(Index lane, double wavelength_m, Range groups, const BinRun& sums);

  /// Moves some of that frame's bins to `sums`.
  void take(Index lane, Range bins, BinRun& sums);

 private:
  /// The bins, in the q of the footprints.
  struct Edges {
    double start;
    double width;
    Index bins;

    double operator[](Index edge) const { return start + static_cast<double>(edge) * width; }
    Index bin_at(double q) const {
      return static_cast<Index>(std::clamp((q - start) / width, 0.0, bins - 1.0));
    }
  };

  void add_across_end(Index group, const BinSums& sums, const Edges& edges, BinSums* totals) const;

  std::shared_ptr<const matrix::Regrouping> regrouping_;
  int sums_in_use_;
  std::vector<GroupBlock> blocks_;
  std::vector<BinSums> totals_;  ///< [lane][bin]
};

}  // namespace ringfold::kernel
