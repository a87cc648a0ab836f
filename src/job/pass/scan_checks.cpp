#include "job/pass/scan_checks.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/parts/choose.hpp"
#include "io/formats/parts/mesh.hpp"

namespace ringfold::job {
namespace {

/// Of a map that has whole lines without frames. Each motor takes 8 bytes for each point.
constexpr Index most_commanded_points = Index{1} << 24;

bool lines_are_known(Index points, const Evidence& evidence) {
  const std::vector<Index>& own = evidence.own_shape;
  for (std::size_t axis = 1; axis < own.size(); ++axis) {
    if (product(std::span(own).subspan(axis)) == points) return true;
  }
  return std::ranges::any_of(evidence.series, [&](const results::Series& motor) {
    return io::steps_with_lines(motor.values, points);
  });
}

}  // namespace

void check_extents(const std::vector<Index>& shape) {
  if (shape.size() < 2 || std::ssize(shape) > limits::axes - 2 || std::ranges::min(shape) < 1) {
    throw Refused("--scan-shape is '{}'; give the lines and the points in a line, as in 20,30",
                  extents_text(shape, ","));
  }
  limits::product(shape, limits::frames, "--scan-shape: points");
}

void check_points(const std::vector<Index>& shape, const Evidence& evidence, Notices& notices) {
  const Index points = product(shape);
  const Index line = points / shape.front();
  const Index rows = evidence.rows;
  const bool ended_early =
      (!evidence.motors.empty() && rows <= shape.back()) || lines_are_known(shape.back(), evidence);
  // Any other mismatch would shear the map.
  if (points < rows || (points - rows >= line && !ended_early)) {
    throw Refused(
        "--scan-shape {} has {} points, but the result has {} rows, which fill {} lines of {}; correct the "
        "shape, or choose other --frames",
        extents_text(shape, ","), points, rows, ceil_div(rows, line), line);
  }
  if (points - rows >= line) limits::check(points, most_commanded_points, "--scan-shape: points");
  if (points > rows)
    notices.push_back(fmt::format("the last {} points of the map have no frame", points - rows));
}

void compare_with_motors(const results::Scan& scan, const Evidence& evidence, Notices& notices) {
  const Index points = scan.shape.back();
  if (points == 1) return;
  std::vector<io::Positions> positions;
  positions.reserve(evidence.series.size());
  for (const results::Series& series : evidence.series) positions.emplace_back(series.values);
  const std::vector<std::string>& motors = evidence.motors;
  const std::optional<io::Mesh> mesh = io::find_mesh(positions, false);
  const std::string shape = "--scan-shape " + extents_text(scan.shape, ",");
  const std::string pair =
      mesh ? fmt::format("{} and {}", evidence.series[mesh->slow].name, evidence.series[mesh->fast].name)
           : "";
  const bool has_lines = lines_are_known(points, evidence);
  if (mesh && mesh->points == points) {
    if (mesh->zigzag && !scan.zigzag)
      notices.push_back(fmt::format(
          "the motors {} show a zigzag, so the map mirrors every second line; add --zigzag", pair));
    if (!mesh->zigzag && scan.zigzag)
      notices.push_back(fmt::format(
          "warning: --zigzag contradicts the motors {}, which show that all lines run one way", pair));
  } else if (mesh && !has_lines) {
    notices.push_back(fmt::format("warning: {} contradicts the motors {}, which show a mesh of {} x {}",
                                  shape, pair, ceil_div(evidence.rows, mesh->points), mesh->points));
  } else if (!motors.empty() && !has_lines && evidence.rows > points) {
    notices.push_back(fmt::format(
        "warning: {} contradicts the motors ({}), of which none steps after every {} rows; correct it, or "
        "place the rows by their positions with --grid SLOW,FAST",
        shape, io::list_arrays(motors), points));
  } else if (!mesh && motors.size() > 1 && scan.shape.size() == 2 && evidence.rows > points) {
    notices.push_back(fmt::format(
        "none of the motors ({}) visits the same places in every line, so the map may be distorted; "
        "--grid SLOW,FAST places the rows by their positions",
        io::list_arrays(motors)));
  }
}

}  // namespace ringfold::job
