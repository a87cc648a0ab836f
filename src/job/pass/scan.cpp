#include "job/pass/scan.hpp"

#include "base/checksum.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace ringfold::job {
namespace {

results::Series row_means(const Inputs& inputs, const io::Series& series) {
  const auto& shape = inputs.info().metadata.scan_shape;
  const bool along_axis = series.axis >= 0;
  const Index stride = along_axis ? product(std::span(shape).subspan(series.axis + 1)) : 1;
  auto means = row_sums(inputs, [&](Index place) {
    const Index frame = inputs.first().selected()[place];
    return series.values.at(along_axis ? frame / stride % shape[series.axis] : frame);
  });
  for (Index row = 0; row < inputs.rows(); ++row)
    means[row] /= static_cast<double>(inputs.places_of({row, row + 1}).size());
  return {series.name, series.units, std::move(means)};
}

void check_scan_shape(const std::vector<Index>& shape, Index rows, Notices& notices) {
  const std::string text = extents_text(shape, ",");
  if (shape.size() < 2 || std::ssize(shape) > limits::axes - 2 ||
      *std::min_element(shape.begin(), shape.end()) < 1)
    throw Refused("--scan-shape is '{}'; give the lines and the points in a line, as in 20,30", text);
  const Index points = limits::product(shape, limits::frames, "--scan-shape: points");
  const Index line = points / shape.front();
  // A scan may have been broken off within its last line. Any other mismatch would shear the map.
  if (points < rows || points - rows >= line) {
    throw Refused(
        "--scan-shape {} has {} points, but the result has {} rows, which fill {} lines of {}; correct the "
        "shape, or choose other --frames",
        text, points, rows, ceil_div(rows, line), line);
  }
  if (points > rows)
    notices.push_back(fmt::format("the last {} points of the map have no frame", points - rows));
}

void add_copy(ScanOfRows& found, results::Series copy) {
  const auto hash_of = [](const results::Series& series) {
    return checksum(std::as_bytes(std::span(series.values)));
  };
  found.identity.emplace_back("copy." + copy.name, hash_text(hash_of(copy)));
  const auto is_there = [&](const results::Series& other) {
    return other.name == copy.name && hash_of(other) == hash_of(copy);
  };
  if (std::none_of(found.series.begin(), found.series.end(), is_there))
    found.series.push_back(std::move(copy));
}

}  // namespace

std::vector<double> row_sums(const Inputs& inputs, const std::function<double(Index)>& value_at) {
  std::vector<double> sums(inputs.rows());
  for (Index place = 0; place < inputs.frames_per_detector(); ++place)
    sums[place / inputs.frames_per_row] += value_at(place);
  return sums;
}

ScanOfRows find_scan(const Inputs& inputs, const Input& input, Notices& notices) {
  const io::Metadata& metadata = inputs.info().metadata;
  // The input's own shape holds only where each of its frames makes one row, in order.
  const bool rows_are_points =
      inputs.frames_per_row == 1 && inputs.info().selected.is_all_of(inputs.info().frames);
  ScanOfRows found;
  results::Scan& scan = found.scan;
  if (!input.scan_shape.empty()) {
    check_scan_shape(scan.shape = input.scan_shape, inputs.rows(), notices);
  } else if (rows_are_points) {
    scan.shape = metadata.scan_shape;
  } else if (!metadata.scan_shape.empty()) {
    notices.emplace_back(
        "no map is written, since the rows are not the scan's points; --scan-shape makes one");
  }
  const bool axes_hold = rows_are_points && scan.shape == metadata.scan_shape;
  scan.zigzag = input.zigzag || (axes_hold && metadata.zigzag);
  if (scan.zigzag && scan.shape.empty()) throw Refused("--zigzag needs a scan; give its --scan-shape");
  if (!scan.shape.empty()) found.identity.emplace_back("scan_shape", extents_text(scan.shape, ","));
  if (scan.zigzag) found.identity.emplace_back("zigzag", "yes");

  for (const io::Series& motor : metadata.motors) {
    if (motor.axis >= 0 && axes_hold) {
      scan.axes.resize(scan.shape.size());
      scan.axes[motor.axis] = {motor.name, motor.name, motor.units, motor.values, {}};
    } else {
      found.series.push_back(row_means(inputs, motor));
    }
  }
  for (const std::string& spec : input.copies)
    add_copy(found, row_means(inputs, inputs.first().stack.read_values(spec, notices)));
  return found;
}

}  // namespace ringfold::job
