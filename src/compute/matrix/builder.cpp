#include "compute/matrix/builder.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "compute/matrix/binning.hpp"
#include "compute/simd/targets.hpp"

namespace ringfold::matrix {
namespace {

struct StripPair {
  geometry::Strip exact;
  geometry::Strip single;
};

Axis axis_of(const AxisPlan& plan, const Bins& bins) {
  Axis axis{plan.unit.name, plan.unit.symbol, plan.unit.long_name, {}, {}};
  const auto at = [&](double place) { return (bins.range.low + place * bins.width) * plan.unit.scale; };
  for (Index k = 0; k < bins.count; ++k) axis.centres.push_back(at(k + 0.5));
  for (Index k = 0; k <= bins.count; ++k) axis.edges.push_back(at(k));
  return axis;
}

template <class T>
std::span<const T> part_of(const std::vector<std::vector<T>>& arrays, std::optional<Index> which,
                           Range pixels) {
  if (!which) return {};
  return std::span(arrays[*which]).subspan(pixels.begin, pixels.size());
}

template <class T>
void multiply(std::vector<double>& values, std::span<const T> factors) {
  for (std::size_t i = 0; i < factors.size(); ++i) values[i] *= factors[i];
}

void mask_non_finite(std::span<const float> values, std::vector<std::uint8_t>& masked) {
  for (std::size_t i = 0; i < values.size(); ++i) masked[i] |= std::isfinite(values[i]) ? 0 : 1;
}

}  // namespace

std::vector<Index> result_shape(const OutputPlan& output) {
  if (output.layout == Projection::map) return {output.azimuthal.bins, output.radial.bins};
  return {output.layout == Projection::azimuthal_profile ? output.azimuthal.bins : output.radial.bins};
}

bool depends_on_wavelength(const OutputPlan& output) {
  return needs_wavelength(output.radial.unit.quantity) || needs_wavelength(output.azimuthal.unit.quantity);
}

bool needs_matrix_for_each(const Plan& plan, std::span<const OutputRule> rules) {
  if (!plan.movement.moves() || plan.movement.of_pose) return plan.movement.of_pose;
  for (std::size_t k = 0; k < rules.size(); ++k) {
    const OutputPlan& output = plan.outputs[k];
    const bool can_be_grouped = output.layout == Projection::pattern && rules[k].reducer == Reducer::mean &&
                                output.split != Split::no &&
                                output.radial.unit.quantity == geometry::Quantity::q;
    if (depends_on_wavelength(output) && (plan.movement.is_exact || !can_be_grouped)) return true;
  }
  return std::any_of(plan.detectors.begin(), plan.detectors.end(),
                     [](const DetectorPlan& detector) { return detector.geometry.parallax.has_value(); });
}

struct Builder::State {
  const Plan* plan = nullptr;
  std::vector<StripPair> strips;     ///< For each detector.
  std::vector<Binning> binnings;     ///< For each output.
  std::vector<std::uint8_t> masked;  ///< These two are for the strip and output at hand.
  std::vector<double> normalization;
  std::map<std::pair<Index, Index>, PixelGroups> groups;  ///< By detector and output.

  Range pixels_of(Index detector, Index slab) const {
    const Index all = plan->detectors[detector].geometry.detector.shape.pixels();
    return {slab * slab_pixels, std::min(all, (slab + 1) * slab_pixels)};
  }

  geometry::Strip& strip_for(Index detector, std::size_t output) {
    using geometry::Quantity;
    const Quantity quantity = plan->outputs[output].radial.unit.quantity;
    const bool is_common =
        quantity == Quantity::q || quantity == Quantity::two_theta || quantity == Quantity::radius;
    return is_common && !plan->detectors[detector].geometry.parallax ? strips[detector].exact
                                                                     : strips[detector].single;
  }

  /// Moves the strips to each part of a row in the slab, and calls visit(its pixels).
  template <class Visit>
  void each_strip(Index detector, Index slab, Visit visit) {
    const Index width = plan->detectors[detector].geometry.detector.shape.columns;
    const Range all = pixels_of(detector, slab);
    for (Index first = all.begin; first < all.end;) {
      const Index column = first % width;
      const Index count = std::min(width - column, all.end - first);
      strips[detector].exact.move_to(first / width, {column, column + count});
      strips[detector].single.move_to(first / width, {column, column + count});
      visit(Range{first, first + count});
      first += count;
    }
  }

  /// Returns false if it hides every pixel, as in a gap between modules.
  bool load_mask(std::optional<Index> mask, Range pixels) {
    const auto part = part_of(plan->masks, mask, pixels);
    masked.assign(part.begin(), part.end());
    masked.resize(pixels.size());
    return std::find(masked.begin(), masked.end(), 0) != masked.end();
  }

  void compute_normalization(const OutputPlan& output, const PixelMaps& maps, geometry::Strip& strip,
                             Range pixels) {
    double factor = 1;
    if (plan->multi_geometry && output.solid_angle) {
      const geometry::Geometry& geometry = strip.geometry();
      const double distance = geometry.pose.distance_m;
      factor = geometry.detector.pixel1_m * geometry.detector.pixel2_m / (distance * distance);
    }
    normalization.assign(pixels.size(), factor);
    multiply(normalization, part_of(plan->images, maps.flat, pixels));
    multiply(normalization, part_of(plan->images, maps.absorption, pixels));
    if (output.solid_angle) multiply(normalization, strip.solid_angle());
    if (const auto& beam = output.polarization)
      multiply(normalization, strip.polarization(beam->factor, beam->offset_rad));
  }

  void add_strip(Index detector, std::size_t output, Range pixels, Columns& columns) {
    const PixelMaps& maps = plan->outputs[output].maps[detector];
    const auto variance = part_of(plan->images, maps.variance, pixels);
    const std::size_t first = columns.normalization.size();
    columns.variance.insert(columns.variance.end(), variance.begin(), variance.end());
    if (!load_mask(maps.mask, pixels)) {
      columns.normalization.resize(first + pixels.size());
      columns.start.insert(columns.start.end(), pixels.size(), columns.start.back());
      return;
    }
    compute_normalization(plan->outputs[output], maps, strip_for(detector, output), pixels);
    columns.normalization.insert(columns.normalization.end(), normalization.begin(), normalization.end());
    const auto rounded = std::span(columns.normalization).subspan(first);
    simd::vectorised([rounded, flags = masked.data()] {
      for (std::size_t i = 0; i < rounded.size(); ++i) {
        const float value = std::isfinite(rounded[i]) ? rounded[i] : 0;
        rounded[i] = value;
        flags[i] |= value == 0 ? 1 : 0;
      }
    });
    mask_non_finite(variance, masked);
    mask_non_finite(part_of(plan->images, plan->detectors[detector].dark, pixels), masked);
    if (const auto found = groups.find({detector, output}); found != groups.end()) {
      found->second.add(binnings[output].footprints(strip_for(detector, output), masked), columns);
    } else {
      binnings[output].add(strip_for(detector, output), masked, columns);
    }
  }
};

Builder::Builder(const Plan& plan) : state_(std::make_unique<State>()) {
  state_->plan = &plan;
  state_->strips.reserve(plan.detectors.size());
  for (const DetectorPlan& detector : plan.detectors)
    state_->strips.push_back({{detector.geometry, geometry::CornerPrecision::exact},
                              {detector.geometry, geometry::CornerPrecision::single}});
  for (const OutputPlan& output : plan.outputs) state_->binnings.emplace_back(output, plan.multi_geometry);
}

Builder::Builder(Builder&&) noexcept = default;
Builder& Builder::operator=(Builder&&) noexcept = default;
Builder::~Builder() = default;

Index Builder::pixel_count(Index detector) const {
  return state_->plan->detectors[detector].geometry.detector.shape.pixels();
}

Index Builder::slab_count(Index detector) const { return ceil_div(pixel_count(detector), slab_pixels); }

bool Builder::needs_extents() const {
  const auto& binnings = state_->binnings;
  return std::any_of(binnings.begin(), binnings.end(),
                     [](const Binning& each) { return each.needs_extents(); });
}

std::vector<double> Builder::no_extents() const {
  std::vector<double> extents(state_->binnings.size() * Binning::extent_count,
                              std::numeric_limits<double>::infinity());
  return extents;
}

void Builder::measure(Index detector, Index slab, std::span<double> extents) {
  State& state = *state_;
  state.each_strip(detector, slab, [&](Range pixels) {
    for (std::size_t output = 0; output < state.binnings.size(); ++output) {
      if (state.plan->multi_geometry) {
        state.masked.assign(pixels.size(), 0);
      } else if (!state.load_mask(state.plan->outputs[output].maps[detector].mask, pixels)) {
        continue;
      }
      state.binnings[output].measure(state.strip_for(detector, output), state.masked,
                                     extents.subspan(output * Binning::extent_count, Binning::extent_count));
    }
  });
}

void Builder::fix_axes(std::span<const double> extents) {
  for (Binning& binning : state_->binnings) {
    binning.fix(extents.first(Binning::extent_count));
    extents = extents.subspan(Binning::extent_count);
  }
}

std::vector<Axis> Builder::axes(Index output) const {
  const OutputPlan& plan = state_->plan->outputs[output];
  const Binning& binning = state_->binnings[output];
  std::vector<Axis> axes;
  if (plan.layout == Projection::map || plan.layout == Projection::azimuthal_profile)
    axes.push_back(axis_of(plan.azimuthal, binning.azimuthal()));
  if (plan.layout != Projection::azimuthal_profile) axes.push_back(axis_of(plan.radial, binning.radial()));
  return axes;
}

Regrouping Builder::group_pixels(Index detector, Index output) {
  State& state = *state_;
  const OutputPlan& plan = state.plan->outputs[output];
  Binning& binning = state.binnings[output];
  const auto each_strip = [&](const PixelGroups::Visit& visit) {
    for (Index slab = 0; slab < slab_count(detector); ++slab) {
      state.each_strip(detector, slab, [&](Range pixels) {
        if (state.load_mask(plan.maps[detector].mask, pixels))
          visit(binning.footprints(state.strip_for(detector, output), state.masked));
      });
    }
  };
  const FrameShape shape = state.plan->detectors[detector].geometry.detector.shape;
  const auto made = state.groups.try_emplace({detector, output}, each_strip, shape, plan.split).first;
  return {made->second.footprints(), binning.radial(), plan.split};
}

Slab Builder::build(Index detector, Index slab) {
  State& state = *state_;
  const Range all = state.pixels_of(detector, slab);
  const auto dark = part_of(state.plan->images, state.plan->detectors[detector].dark, all);
  Slab result{all.size(), {dark.begin(), dark.end()}, std::vector<Columns>(state.binnings.size())};
  for (Columns& columns : result.outputs) {
    columns.start.reserve(all.size() + 1);
    columns.start.push_back(0);
    columns.normalization.reserve(all.size());
    columns.bin.reserve(2 * all.size());
    columns.weight.reserve(2 * all.size());
  }
  state.each_strip(detector, slab, [&](Range pixels) {
    for (std::size_t output = 0; output < result.outputs.size(); ++output)
      state.add_strip(detector, output, pixels, result.outputs[output]);
  });
  return result;
}

}  // namespace ringfold::matrix
