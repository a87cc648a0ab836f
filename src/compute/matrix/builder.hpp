// Turns a plan into slabs, in two passes that ranks can share out:
//
//   Builder builder(plan);
//   auto extents = builder.no_extents();
//   if (builder.needs_extents()) for (this rank's slabs) builder.measure(detector, slab, extents);
//   ... elementwise minimum of `extents` over the ranks ...
//   builder.fix_axes(extents);
//   for (this rank's slabs) use(builder.build(detector, slab));
//
// The result depends neither on who builds which slab nor on the CPU.
#pragma once

#include <memory>

#include "compute/matrix/pixel_groups.hpp"

namespace ringfold::matrix {

struct Axis {
  std::string unit;       ///< pyFAI's name: "q_A^-1".
  std::string symbol;     ///< For NeXus's `units`: "1/angstrom".
  std::string long_name;  ///< "q", "2theta", "chi".
  std::vector<double> centres;
  std::vector<double> edges;

  void fields(auto& visit) { visit(unit, symbol, long_name, centres, edges); }
};

/// The shape of a result: {radial} or {azimuthal, radial}. A profile's one axis counts as radial.
std::vector<Index> result_shape(const OutputPlan& output);

bool depends_on_wavelength(const OutputPlan& output);
/// Whether the plan moves in a way that no single matrix can follow, even with groups of pixels.
bool needs_matrix_for_each(const Plan& plan, std::span<const OutputRule> rules);

class Builder {
 public:
  /// Borrows the plan.
  explicit Builder(const Plan& plan);
  Builder(Builder&&) noexcept;
  Builder& operator=(Builder&&) noexcept;
  ~Builder();

  Index pixel_count(Index detector) const;
  Index slab_count(Index detector) const;

  /// False when every range is explicit, so that the first pass has nothing to find.
  bool needs_extents() const;
  std::vector<double> no_extents() const;
  void measure(Index detector, Index slab, std::span<double> extents);
  /// Throws Refused where the pixels give no range, as when all are masked.
  void fix_axes(std::span<const double> extents);

  /// In the order of result_shape().
  std::vector<Axis> axes(Index output) const;
  /// For a pattern in q, once the axes are fixed, at the wavelength of a Regrouping. From then on, the slabs
  /// have groups of pixels in the place of its bins.
  Regrouping group_pixels(Index detector, Index output);
  /// Throws Refused where the bins are so much finer than the pixels that the slab would not fit in memory.
  Slab build(Index detector, Index slab);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ringfold::matrix
