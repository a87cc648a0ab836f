#include "compute/matrix/binning.hpp"

#include "base/error.hpp"
#include "compute/geometry/portable_math.hpp"
#include "compute/matrix/narrow_outlines.hpp"

namespace ringfold::matrix {
namespace {

using geometry::Coordinate;
using geometry::pi;
using geometry::Strip;

/// Of one output in one slab: a mean of 512 bins a pixel.
constexpr std::size_t max_entries = std::size_t{1} << 24;

/// Pixels that a vectorised loop takes at a time.
constexpr Index piece_pixels = NarrowOutlines::most_pixels;

Coordinate coordinate_of(const AxisPlan& axis, const OutputPlan& output, bool has_cut) {
  const geometry::Quantity quantity = axis.unit.quantity;
  return {quantity, needs_sample(quantity) ? output.sample : Sample{}, has_cut && output.cut_at_zero};
}

/// Each pixel's centre, widened to its furthest corner where the pixels are split.
class Boxes {
 public:
  Boxes(Strip& strip, const Coordinate& coordinate, bool wide, bool periodic)
      : centres_(strip.centres(coordinate)), wide_(wide), periodic_(periodic) {
    if (wide) corners_ = strip.corners(coordinate);
  }

  Interval operator[](Index i) const {
    const double centre = centres_[i];
    if (!wide_) return {centre, centre};
    double half = 0;
    for (const double corner : corners_[i]) {
      const double distance = std::abs(corner - centre);
      half = std::max(half, periodic_ ? std::min(distance, std::abs(2 * pi - distance)) : distance);
    }
    return {centre - half, centre + half};
  }

 private:
  std::span<const double> centres_;
  geometry::Corners corners_;
  bool wide_;
  bool periodic_;
};

template <class SpanOf>
void widen(std::span<const std::uint8_t> masked, SpanOf span_at, std::span<double> extent) {
  double low = extent[0];
  double high = -extent[1];
  for (Index i = 0; i < std::ssize(masked); ++i) {
    if (masked[i] != 0) continue;
    const Interval span = span_at(i);
    // The beam itself has no d-spacing and no logarithm of q.
    if ((span.low < low || span.high > high) && std::isfinite(span.high - span.low)) {
      low = std::min(low, span.low);
      high = std::max(high, span.high);
    }
  }
  extent[0] = low;
  extent[1] = -high;
}

bool lies_within(const geometry::Corners& corners, Range pixels, Interval range) {
  // The range is made of corners, so it is exact in single precision.
  const auto low = static_cast<float>(range.low);
  const auto high = static_cast<float>(range.high);
  int outside = 0;
  for (const float* line : corners.lines) {
    for (Index i = pixels.begin; i < pixels.end; ++i) outside |= int{line[i] < low} | int{line[i] > high};
  }
  return outside == 0;
}

void measure_axis(Strip& strip, const Coordinate& coordinate, Split split, bool periodic,
                  std::span<const std::uint8_t> masked, std::span<double> extent) {
  if (split == Split::full) {
    const geometry::Corners corners = strip.corners(coordinate);
    for (Range piece; piece.end < std::ssize(masked);) {
      piece = {piece.end, std::min(piece.end + piece_pixels, std::ssize(masked))};
      if (lies_within(corners, piece, {extent[0], -extent[1]})) continue;
      widen(
          masked.subspan(piece.begin, piece.size()),
          [&](Index i) { return span_of(corners[piece.begin + i]); }, extent);
    }
  } else {
    const Boxes boxes(strip, coordinate, split == Split::bbox, periodic);
    widen(
        masked, [&boxes](Index i) { return boxes[i]; }, extent);
  }
}

Interval measured_range(const AxisPlan& axis, std::span<const double> extent, Interval allowed) {
  const Interval range{std::max(extent[0], allowed.low), std::min(-extent[1], allowed.high)};
  if (!(range.low <= range.high) || (range.low == 0 && range.high == 0)) {
    throw Refused(
        "the pixels that are not masked span no range of {}; check the mask, in which any value but 0 leaves "
        "a pixel out",
        axis.unit.name);
  }
  return range;
}

Bins plain_bins(const AxisPlan& axis, std::span<const double> extent) {
  if (axis.range) return {{axis.range->low / axis.unit.scale, axis.range->high / axis.unit.scale}, axis.bins};
  const double any = std::numeric_limits<double>::infinity();
  return {measured_range(axis, extent, {is_signed(axis.unit.quantity) ? -any : 0, any}), axis.bins};
}

/// Calls entries_of(i, add) for each of the pixels that is not masked, where add(bin, weight) makes an entry.
template <class EntriesOf>
void add_columns(std::span<const std::uint8_t> masked, Range pixels, Columns& columns, EntriesOf entries_of) {
  const auto add = [&columns](Index bin, double weight) {
    if (weight == 0) return;
    columns.bin.push_back(static_cast<std::uint32_t>(bin));
    columns.weight.push_back(static_cast<float>(weight));
  };
  for (Index i = pixels.begin; i < pixels.end; ++i) {
    if (masked[i] == 0) entries_of(i, add);
    if (columns.bin.size() > max_entries) {
      throw Refused(
          "the bins are so narrow that each pixel covers hundreds of them; lower --npt or --npt-azim, widen "
          "the range, or use --split no");
    }
    columns.start.push_back(static_cast<std::uint32_t>(columns.bin.size()));
  }
}

Interval places(Interval span, const Bins& bins) { return {bins.place(span.low), bins.place(span.high)}; }

bool touches(Interval span, Interval range) { return span.high >= range.low && span.low <= range.high; }

/// A range that ends at 0 is not stretched, so its end lies outside its last bin.
bool reaches(Interval span, const Bins& bins) {
  return touches(span, bins.range) && (bins.range.high != 0 || span.low < 0);
}

/// Opposite corners are more than a quarter turn apart, whichever way round.
bool surrounds_beam(const Quad& azimuths) {
  const auto apart = [&azimuths](int a, int b) {
    return std::abs(std::abs(azimuths[a] - azimuths[b]) - pi) < pi / 2;
  };
  return apart(0, 2) || apart(1, 3);
}

/// The places of corners, with those outside the range moved to its border.
Quad places_within(Quad quad, const Bins& bins) {
  for (double& value : quad) value = bins.place(std::min(std::max(value, bins.range.low), bins.range.high));

  for (double& value : quad) value = std::min(value, bins.count * (1 - 0x1p-50));
  return quad;
}

Quad ascending(Quad x) {
  for (const auto& [a, b] : {std::pair{0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}}) {
    const double low = std::min(x[a], x[b]);
    x[b] = std::max(x[a], x[b]);
    x[a] = low;
  }
  return x;
}

}  // namespace

Binning::Binning(const OutputPlan& output, bool multi_geometry)
    : output_(&output),
      multi_geometry_(multi_geometry),
      radial_coordinate_(coordinate_of(output.radial, output, false)),
      azimuthal_coordinate_(
          coordinate_of(output.azimuthal, output, is_azimuth(output.azimuthal.unit.quantity))),
      periodic_(is_azimuth(output.azimuthal.unit.quantity)),
      radial_stride_(output.layout == Projection::azimuthal_profile ? 0 : 1),
      azimuthal_stride_(output.layout == Projection::map                 ? output.radial.bins
                        : output.layout == Projection::azimuthal_profile ? 1
                                                                         : 0) {}

void Binning::measure(Strip& strip, std::span<const std::uint8_t> masked, std::span<double> extents) const {
  const Split split = multi_geometry_ ? Split::no : output_->split;
  if (measures_radial()) measure_axis(strip, radial_coordinate_, split, false, masked, extents.first(2));
  if (measures_azimuthal())
    measure_axis(strip, azimuthal_coordinate_, split, periodic_, masked, extents.last(2));
}

void Binning::fix(std::span<const double> extents) {
  radial_ = plain_bins(output_->radial, extents.first(2));
  if (output_->azimuthal.range || measures_azimuthal()) fix_azimuthal(extents.last(2));
  if (!std::isnormal(radial_.width) || !std::isnormal(azimuthal_.width))
    throw Refused("a range is too narrow or too wide to divide into bins; check the ranges and the geometry");
}

void Binning::fix_azimuthal(std::span<const double> extents) {
  const AxisPlan& axis = output_->azimuthal;
  if (!periodic_) {
    azimuthal_ = plain_bins(axis, extents);
  } else if (axis.range) {
    const double start = output_->cut_at_zero ? 0 : -180;
    const auto wrapped = [start](double degrees) {
      return degrees - 360 * std::floor((degrees - start) / 360);
    };
    const double low = wrapped(axis.range->low);
    const double high = wrapped(axis.range->high) + (wrapped(axis.range->high) <= low ? 360 : 0);
    crosses_cut_ = high > start + 360;
    azimuthal_ = {{geometry::radians(low), geometry::radians(high)}, axis.bins};
  } else {
    const double half_turn = static_cast<float>(pi);
    const Interval circle =
        output_->cut_at_zero ? Interval{0, 2 * half_turn} : Interval{-half_turn, half_turn};
    azimuthal_ = {measured_range(axis, extents, circle), axis.bins};
  }
}

bool Binning::selects(Interval azimuths) const {
  return touches(azimuths, azimuthal_.range) ||
         (crosses_cut_ && touches({azimuths.low + 2 * pi, azimuths.high + 2 * pi}, azimuthal_.range));
}

double Binning::turn_into_range(double azimuth) const {
  return crosses_cut_ && azimuth < (azimuthal_.range.low + azimuthal_.range.high) / 2 - pi ? 2 * pi : 0;
}

/// Brings the corners of a pixel that lies across the cut to one side. Its outline then runs the other way
/// round than those of its neighbours.
Quad Binning::unwrapped(const Quad& radial, Quad azimuthal, int orientation) const {
  const double area = (radial[2] - radial[0]) * (azimuthal[3] - azimuthal[1]) / 2 -
                      (azimuthal[2] - azimuthal[0]) * (radial[3] - radial[1]);
  if (!periodic_ || (orientation % 2 == 0 ? -area : area) <= 0) return azimuthal;
  // pyFAI takes the period of a map in degrees to be 360, although it works in radians. The corners are
  // moved to the border anyway, so this only decides the side for some pixels.
  const bool in_degrees = output_->layout != Projection::pattern && output_->azimuthal.unit.scale != 1 &&
                          !crosses_cut_ && !output_->cut_at_zero;
  const double period = in_degrees ? 360 : 2 * pi;
  const double middle = output_->cut_at_zero ? pi : 0;
  for (double& value : azimuthal) value += value < middle ? period : 0;
  if (mean_of(azimuthal) > middle + period / 2) {
    for (double& value : azimuthal) value -= period;
  }
  return azimuthal;
}

void Binning::add_boxes(Strip& strip, std::span<const std::uint8_t> masked, Columns& columns) const {
  const bool wide = output_->split == Split::bbox;
  const bool pattern = output_->layout == Projection::pattern;
  const Boxes radial(strip, radial_coordinate_, wide, false);
  std::optional<Boxes> azimuthal;
  if (!pattern || output_->azimuthal.range) azimuthal.emplace(strip, azimuthal_coordinate_, wide, periodic_);

  add_columns(masked, {0, strip.size()}, columns, [&](Index i, auto add) {
    Interval rows{0, 0};
    if (azimuthal) {
      const Interval box = (*azimuthal)[i];
      if (pattern && !selects(box)) return;
      const double turn = turn_into_range((box.low + box.high) / 2);
      if (!pattern) rows = places({box.low + turn, box.high + turn}, azimuthal_);
    }
    const BoxShares across(places(radial[i], radial_), radial_.count);
    const BoxShares down(rows, azimuthal_.count);
    for (Index row = down.bins().begin; row < down.bins().end; ++row) {
      for (Index column = across.bins().begin; column < across.bins().end; ++column) {
        add(bin_of(column, row), across[column] * down[row]);
      }
    }
  });
}

void Binning::add_outlines(Strip& strip, std::span<const std::uint8_t> masked, Columns& columns) const {
  const geometry::Corners radial = strip.corners(radial_coordinate_);
  const geometry::Corners azimuthal = strip.corners(azimuthal_coordinate_);
  const int orientation = strip.geometry().detector.orientation;
  const bool is_sector = output_->azimuthal.range.has_value();
  // pyFAI leaves the pixels on a cut at zero torn. That spoils a sector, but hardly moves their weights.
  const bool unwraps = is_sector || !output_->cut_at_zero;
  const double low = radial_.range.low;
  const double per_width = 1 / radial_.width;

  const auto add_any = [&](Index i, auto add) {
    Quad x = radial[i];
    const Quad y = unwraps ? unwrapped(x, azimuthal[i], orientation) : azimuthal[i];
    if (is_sector && !selects(span_of(y))) return;
    for (double& value : x) value = (value - low) * per_width;
    share_outline(x, y, radial_.count, add);
  };
  const double sense = !unwraps || !periodic_ ? 0 : orientation % 2 == 0 ? -1 : 1;
  std::array<std::uint8_t, piece_pixels> left_out{};
  for (Index first = 0; first < strip.size(); first += piece_pixels) {
    const Index count = std::min(piece_pixels, strip.size() - first);
    const NarrowOutlines narrow(radial, azimuthal, {first, first + count}, radial_, sense);
    std::copy_n(&masked[first], count, left_out.begin());
    for (Index i = 0; is_sector && i < count; ++i) {
      if (narrow.first_bin[i] >= 0 && !selects(span_of(azimuthal[first + i]))) left_out[i] = 1;
    }
    for (Index i = 0; (i = narrow.append(left_out.data(), {i, count}, columns)) < count;) {
      const Index from = i;
      while (i < count && narrow.first_bin[i] < 0) ++i;
      add_columns(masked, {first + from, first + i}, columns, add_any);
    }
  }
}

void Binning::add_cells(Strip& strip, std::span<const std::uint8_t> masked, Columns& columns) {
  const geometry::Corners radial = strip.corners(radial_coordinate_);
  const geometry::Corners azimuthal = strip.corners(azimuthal_coordinate_);
  const int orientation = strip.geometry().detector.orientation;

  add_columns(masked, {0, strip.size()}, columns, [&](Index i, auto add) {
    const Quad x = radial[i];
    Quad y = unwrapped(x, azimuthal[i], orientation);
    const double turn = turn_into_range(mean_of(y));
    for (double& value : y) value += turn;
    if (!std::isfinite(mean_of(x) + mean_of(y))) return;
    if (!reaches(span_of(x), radial_) || !reaches(span_of(y), azimuthal_)) return;
    cells_.compute(places_within(x, radial_), places_within(y, azimuthal_),
                   periodic_ && surrounds_beam(azimuthal[i]));
    for (Index row = cells_.rows().begin; row < cells_.rows().end; ++row) {
      for (Index column = cells_.columns().begin; column < cells_.columns().end; ++column) {
        add(bin_of(column, row), cells_(column, row));
      }
    }
  });
}

std::span<const Footprint> Binning::footprints(Strip& strip, std::span<const std::uint8_t> masked) {
  const geometry::Corners radial = strip.corners(radial_coordinate_);
  footprints_.resize(strip.size());
  for (Index i = 0; i < strip.size(); ++i) {
    const Quad x = ascending(radial[i]);
    footprints_[i] = {x, masked[i] == 0 && std::isfinite(mean_of(x)) ? x[3] - x[0] : 0};
  }
  if (output_->split == Split::bbox) {
    const Boxes boxes(strip, radial_coordinate_, true, false);
    for (Index i = 0; i < strip.size(); ++i) {
      const Interval box = boxes[i];
      footprints_[i].knots = {box.low, box.low, box.high, box.high};
    }
  }
  if (!output_->azimuthal.range) return footprints_;
  const auto keep_selected = [&](auto azimuths_of) {
    for (Index i = 0; i < strip.size(); ++i) {
      if (!selects(azimuths_of(i))) footprints_[i].size = 0;
    }
  };
  if (output_->split == Split::full) {
    const geometry::Corners azimuthal = strip.corners(azimuthal_coordinate_);
    const int orientation = strip.geometry().detector.orientation;
    keep_selected([&](Index i) { return span_of(unwrapped(radial[i], azimuthal[i], orientation)); });
  } else {
    const Boxes boxes(strip, azimuthal_coordinate_, true, periodic_);
    keep_selected([&](Index i) { return boxes[i]; });
  }
  return footprints_;
}

void Binning::add(Strip& strip, std::span<const std::uint8_t> masked, Columns& columns) {
  if (output_->split != Split::full) {
    add_boxes(strip, masked, columns);
  } else if (output_->layout == Projection::pattern) {
    add_outlines(strip, masked, columns);
  } else {
    add_cells(strip, masked, columns);
  }
}

}  // namespace ringfold::matrix
