#include "compute/matrix/pixel_groups.hpp"

namespace ringfold::matrix {
namespace {

/// The errors of a ring's pixels cancel like the root of their number. So a ring that is one pixel wide
/// and holds N of them gets this many cells, divided by the root of N, and any ring is about as exact.
constexpr double usual_fineness = 550;
constexpr double fewest_cells = 8;
/// Features span few pixels on a small detector, and its frames take little time even if most stay single.
constexpr Index small_detector_pixels = 60'000;
constexpr double small_detector_fineness = 1650;
/// Sizes may differ by this many times as much as centres.
constexpr double coarser_sizes = 3;
constexpr Index most_size_cells = 32;

template <class Use>
void each_pixel(const std::function<void(const PixelGroups::Visit&)>& each_strip, Use use) {
  each_strip([&use](std::span<const Footprint> pixels) {
    for (const Footprint& pixel : pixels) {
      if (pixel.size > 0) use(pixel);
    }
  });
}

/// A footprint is close to two boxes, one smeared with the other.
struct TwoBoxes {
  double wide;
  double narrow;

  explicit TwoBoxes(const Quad& x)
      : wide((x[2] + x[3] - x[0] - x[1]) / 2), narrow((x[1] - x[0] + x[3] - x[2]) / 2) {}
  /// Twelve times the variance.
  double squares() const { return wide * wide + narrow * narrow; }
};

/// Sums over the members of a group, taken from the first so that they keep their digits.
class Members {
 public:
  explicit Members(const Footprint& first) : origin_(mean_of(first.knots)), size_(first.size) {}

  void add(Quad knots) {
    for (int k = 0; k < 4; ++k) sums_[k] += knots[k] -= origin_;
    ++count_;
    centre_squares_ += mean_of(knots) * mean_of(knots);
    end_squares_ += knots[0] * knots[0] + knots[3] * knots[3];
    box_squares_ += TwoBoxes(knots).squares();
  }

  GroupFootprint footprint(Split split) const {
    Quad x = sums_;
    for (double& knot : x) knot /= count_;
    const double scatter2 = 12 * std::max(centre_squares_ / count_ - mean_of(x) * mean_of(x), 0.0);
    const double blur2 = 6 * std::max(end_squares_ / count_ - x[0] * x[0] - x[3] * x[3], 0.0);
    const double least = 1e-6 * size_;
    GroupFootprint group{.reach = {origin_ + x[0], origin_ + x[3]},
                         .blur = std::max(std::sqrt(blur2), least)};

    // Adding scattered pixels up has smoothed the pattern already, so the footprint is made narrower by as
    // much. Its flanks stay as wide as the scatter, so that neighbouring groups join without a step.
    const TwoBoxes mean(x);
    const double one = std::max({mean.narrow, std::sqrt(scatter2), least});
    const double other = std::sqrt(std::max(box_squares_ / count_ - scatter2 - one * one, 0.0));
    const double outer = (one + other - mean.wide - mean.narrow) / 2;
    const double inner = (std::abs(one - other) - mean.wide + mean.narrow) / 2;
    group.knots = {x[0] - outer, x[1] - inner, x[2] + inner, x[3] + outer};
    for (double& knot : group.knots) knot += origin_;
    std::sort(group.knots.begin(), group.knots.end());
    // Full splitting measures areas in q and azimuth, in which a pixel is higher nearer to the beam.
    if (split == Split::full && group.knots[1] > 0)
      group.lean = group.knots[2] / (group.knots[1] + group.knots[2]);
    return group;
  }

 private:
  double origin_;
  double size_;
  double count_ = 0;
  Quad sums_{};
  double centre_squares_ = 0;
  double end_squares_ = 0;
  double box_squares_ = 0;
};

}  // namespace

PixelGroups::PixelGroups(const std::function<void(const Visit&)>& each_strip, FrameShape shape, Split split)
    : rings_(shape.rows + shape.columns) {
  Interval centres{HUGE_VAL, 0};
  double largest = 0;
  each_pixel(each_strip, [&](const Footprint& pixel) {
    centres = {std::min(centres.low, mean_of(pixel.knots)), std::max(centres.high, mean_of(pixel.knots))};
    largest = std::max(largest, pixel.size);
  });
  if (largest > 0) {
    start_ = centres.low;
    per_ring_ = static_cast<double>(rings_.size()) / (centres.high - centres.low + largest);
    each_pixel(each_strip, [this](const Footprint& pixel) {
      Ring& ring = rings_[static_cast<std::size_t>(ring_place(pixel))];
      ++ring.pixels;
      ring.size_sum += pixel.size;
      ring.sizes = {std::min(ring.sizes.low, pixel.size), std::max(ring.sizes.high, pixel.size)};
    });
    divide_rings(shape.pixels() < small_detector_pixels ? small_detector_fineness : usual_fineness);
    fill_cells(each_strip, split);
  }
  const GroupFootprint unused =
      footprints_.empty() ? GroupFootprint{{0, 1, 2, 3}, 0.5, {0, 3}, 1} : footprints_.back();
  footprints_.resize(Regrouping::step * (footprints_.size() / Regrouping::step + 1), unused);
}

void PixelGroups::divide_rings(double fineness) {
  const Index count = std::ssize(rings_);
  std::vector<Index> before(count + 1);
  for (Index k = 0; k < count; ++k) before[k + 1] = before[k] + rings_[k].pixels;
  const auto pixels_in = [&](Index begin, Index end) {
    return before[std::clamp<Index>(end, 0, count)] - before[std::clamp<Index>(begin, 0, count)];
  };
  Index cells = 0;
  for (Index k = 0; k < count; ++k) {
    Ring& ring = rings_[k];
    if (ring.pixels == 0) continue;
    const double size = ring.size_sum / static_cast<double>(ring.pixels);
    const auto wide = static_cast<Index>(std::ceil(size * per_ring_));
    // At the rim of a mask, a bin may hold only the tips of a few pixels, so the emptier side counts.
    const Index neighbours = std::min(pixels_in(k - wide, k), pixels_in(k + 1, k + 1 + wide));
    const double per_pixel = std::max(fineness / std::sqrt(neighbours + 1.0), fewest_cells);
    ring.centre_cells = static_cast<Index>(std::ceil(per_pixel / std::max(size * per_ring_, 0.25)));
    const double spread = ring.sizes.high - ring.sizes.low;
    if (spread > 0) {
      ring.size_cells =
          std::min(static_cast<Index>(spread / size * per_pixel / coarser_sizes) + 1, most_size_cells);
      ring.cells_per_size = static_cast<double>(ring.size_cells) / spread;
    }
    ring.first_cell = cells;
    cells += ring.centre_cells * ring.size_cells;
  }
  group_of_cell_.resize(cells);
}

inline Index PixelGroups::cell_of(const Footprint& pixel) const {
  const double place = ring_place(pixel);
  const auto number = static_cast<Index>(place);
  const Ring& ring = rings_[number];
  const auto by_centre = static_cast<Index>((place - number) * ring.centre_cells);
  const auto by_size = static_cast<Index>((pixel.size - ring.sizes.low) * ring.cells_per_size);
  return ring.first_cell + std::min(by_centre, ring.centre_cells - 1) * ring.size_cells +
         std::min(by_size, ring.size_cells - 1);
}

void PixelGroups::fill_cells(const std::function<void(const Visit&)>& each_strip, Split split) {
  // Until the groups are sorted, a cell holds 0 or its group's place plus 1.
  std::vector<Members> groups;
  each_pixel(each_strip, [&](const Footprint& pixel) {
    std::uint32_t& number = group_of_cell_[cell_of(pixel)];
    if (number == 0) {
      groups.emplace_back(pixel);
      number = groups.size();
    }
    groups[number - 1].add(pixel.knots);
  });
  for (std::uint32_t& number : group_of_cell_) {
    if (number == 0) continue;
    footprints_.push_back(groups[number - 1].footprint(split));
    number = footprints_.size() - 1;
  }
}

void PixelGroups::add(std::span<const Footprint> pixels, Columns& columns) const {
  for (const Footprint& pixel : pixels) {
    if (pixel.size > 0) columns.bin.push_back(group_of_cell_[cell_of(pixel)]);
    columns.start.push_back(static_cast<std::uint32_t>(columns.bin.size()));
  }
  columns.weight.resize(columns.bin.size(), 1);
}

}  // namespace ringfold::matrix
