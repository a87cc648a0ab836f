// A detector's frame, with its mask, the beam's centre and lines of equal scattering angle.
#include <algorithm>
#include <array>
#include <numbers>

#include "cli/plot/canvas.hpp"
#include "cli/plot/ticks.hpp"
#include "cli/plot/views.hpp"
#include "compute/geometry/locator.hpp"

namespace ringfold::plot {
namespace {

/// 2theta in degrees at the centres of pixels.
class Angles {
 public:
  explicit Angles(const geometry::Geometry& geometry)
      : shape_(geometry.detector.shape), locator_(geometry, geometry::CornerPrecision::exact) {}

  std::vector<double> of_row(Index row) {
    locator_.locate(row, {0, shape_.columns}, geometry::Line::centres, points_);
    std::vector<double> angles;
    geometry::evaluate({geometry::Quantity::two_theta}, 0, points_, angles);
    for (double& angle : angles) angle *= 180 / std::numbers::pi;
    return angles;
  }

  /// The pixel that the beam goes through: the least angle, if that is no more than a pixel's width.
  std::optional<Point> beam_centre() {
    double least = INFINITY;
    double width = 0;
    Point centre;
    for (Index row = 0; row < shape_.rows; ++row) {
      const std::vector<double> angles = of_row(row);
      const Index column = std::min_element(angles.begin(), angles.end()) - angles.begin();
      if (!(angles[column] < least)) continue;
      least = angles[column];
      centre = {static_cast<double>(column), static_cast<double>(row)};
      width =
          std::max(angles[std::max<Index>(column - 1, 0)], angles[std::min(column + 1, shape_.columns - 1)]) -
          least;
    }
    return least <= 1.5 * width ? std::optional(centre) : std::nullopt;
  }

 private:
  FrameShape shape_;
  geometry::Locator locator_;
  geometry::Points points_;
};

/// A few hundred of `count` pixels, the first and the last among them.
std::vector<Index> samples_of(Index count) {
  std::vector<Index> samples;
  for (Index pixel = 0; pixel < count - 1; pixel += ceil_div(count, 250)) samples.push_back(pixel);
  samples.push_back(count - 1);
  return samples;
}

struct Node {
  Point at;
  double angle = 0;
};

/// Marching squares: a line enters and leaves a cell where its level lies between two corners.
void trace_level(const std::vector<std::vector<Node>>& grid, double level, Overlay& overlay) {
  for (std::size_t row = 0; row + 1 < grid.size(); ++row) {
    for (std::size_t column = 0; column + 1 < grid[row].size(); ++column) {
      const std::array corners{grid[row][column], grid[row][column + 1], grid[row + 1][column + 1],
                               grid[row + 1][column]};
      std::optional<Point> entry;
      for (std::size_t side = 0; side < 4; ++side) {
        const Node& from = corners.at(side);
        const Node& to = corners.at((side + 1) % 4);
        const double share = (level - from.angle) / (to.angle - from.angle);
        if ((from.angle < level) == (to.angle < level) || !std::isfinite(share)) continue;
        const Point crossing{std::lerp(from.at.x, to.at.x, share), std::lerp(from.at.y, to.at.y, share)};
        if (entry) overlay.segments.emplace_back(*entry, crossing);
        entry = entry ? std::nullopt : std::optional(crossing);
      }
    }
  }
}

/// Each line is labelled where it meets the way from the least angle to the greatest.
void add_angles(const geometry::Geometry& geometry, Overlay& overlay) {
  const FrameShape shape = geometry.detector.shape;
  Angles angles(geometry);
  overlay.cross = angles.beam_centre();
  std::vector<std::vector<Node>> grid;
  Node least{{}, INFINITY};
  Node greatest{{}, -INFINITY};
  for (const Index row : samples_of(shape.rows)) {
    const std::vector<double> values = angles.of_row(row);
    grid.emplace_back();
    for (const Index column : samples_of(shape.columns)) {
      const Node& node = grid.back().emplace_back(
          Node{{static_cast<double>(column), static_cast<double>(row)}, values[column]});
      if (node.angle < least.angle) least = node;
      if (node.angle > greatest.angle) greatest = node;
    }
  }
  auto off_the_way = [&](const std::pair<Point, Point>& segment) {
    const Point way{greatest.at.x - least.at.x, greatest.at.y - least.at.y};
    const Point to{segment.first.x - least.at.x, segment.first.y - least.at.y};
    return std::fabs(std::atan2(way.x * to.y - way.y * to.x, way.x * to.x + way.y * to.y));
  };
  const double margin = (greatest.angle - least.angle) / 20;
  for (const Tick& level : linear_ticks({least.angle + margin, greatest.angle - margin}, 8)) {
    const Index earlier = std::ssize(overlay.segments);
    trace_level(grid, level.at, overlay);
    const auto nearest = std::min_element(
        overlay.segments.begin() + earlier, overlay.segments.end(),
        [&](const auto& one, const auto& other) { return off_the_way(one) < off_the_way(other); });
    if (nearest != overlay.segments.end()) overlay.labels.emplace_back(nearest->first, level.text + "°");
  }
}

}  // namespace

Chart frame_chart(const Image<double>& image, std::span<const std::uint8_t> mask,
                  const geometry::Geometry* geometry) {
  const FrameShape shape = image.shape;
  double aspect = static_cast<double>(shape.rows) / static_cast<double>(shape.columns);
  if (geometry != nullptr && geometry->detector.pixel2_m > 0)
    aspect *= geometry->detector.pixel1_m / geometry->detector.pixel2_m;
  if (!(aspect >= 1.0 / 25 && aspect <= 25)) aspect = 0;
  Canvas values(numbered_ruler(0, shape.columns - 1, shape.columns, heat_map_pixels(aspect).columns),
                numbered_ruler(0, shape.rows - 1, shape.rows, heat_map_pixels(aspect).rows));
  Canvas masked = values;
  std::vector<double> line(shape.columns);
  std::vector<double> flags(shape.columns);
  for (Index row = 0; row < shape.rows; ++row) {
    for (Index column = 0, pixel = row * shape.columns; column < shape.columns; ++column, ++pixel) {
      flags[column] = !mask.empty() && mask[pixel] != 0 ? 1 : 0;
      line[column] = flags[column] == 0 ? image.values[pixel] : NAN;
    }
    values.add(row, 0, line);
    masked.add(row, 0, flags);
  }
  HeatMap map = values.heat_map("counts");
  map.aspect = aspect;
  map.dark_zeros = true;
  if (!mask.empty()) map.overlay.masked = masked.heat_map("").image.values;
  if (geometry != nullptr) add_angles(*geometry, map.overlay);
  return {"", "column", "row", std::move(map)};
}

}  // namespace ringfold::plot
