// Takes whatever a parser accepted through the matrix builder, which must then give a sound slab.
#pragma once

#include <cmath>
#include <cstdlib>

#include "compute/geometry/mount.hpp"
#include "compute/matrix/builder.hpp"

namespace ringfold::fuzz {

inline constexpr FrameShape small_frame{6, 7};

inline void build_slab(const geometry::Geometry& geometry, matrix::OutputPlan output) {
  output.maps.resize(1);
  matrix::Plan plan;
  plan.detectors.push_back({geometry, std::nullopt});
  plan.outputs.push_back(output);
  matrix::Builder builder(plan);
  auto extents = builder.no_extents();
  builder.measure(0, 0, extents);
  builder.fix_axes(extents);
  const matrix::Slab slab = builder.build(0, 0);
  Index bins = 1;
  for (const Index extent : result_shape(output)) bins *= extent;
  for (const std::uint32_t bin : slab.outputs[0].bin) {
    if (bin >= bins) std::abort();
  }
  for (const float weight : slab.outputs[0].weight) {
    if (!std::isfinite(weight)) std::abort();
  }
}

/// Every splitting, of a pattern and of a cake.
inline void build_slabs(const geometry::Geometry& geometry) {
  if (geometry.detector.shape.pixels() > 100) return;
  static const geometry::Unit radial = geometry::find_unit("2th_deg", "");
  static const geometry::Unit azimuthal = geometry::find_unit("chi_deg", "");
  for (const auto split : {Split::no, Split::bbox, Split::full}) {
    for (const Index azimuths : {1, 4}) {
      matrix::OutputPlan output;
      output.layout = azimuths > 1 ? Projection::map : Projection::pattern;
      output.radial = {radial, 5, std::nullopt};
      output.azimuthal = {azimuthal, azimuths, std::nullopt};
      output.split = split;
      build_slab(geometry, output);
    }
  }
}

inline std::string text_of(const std::uint8_t* data, std::size_t size) { return {data, data + size}; }

}  // namespace ringfold::fuzz
