#include "job/pass/scan.hpp"

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "io/formats/parts/mesh.hpp"
#include "job/pass/grid.hpp"
#include "job/pass/scan_checks.hpp"

namespace ringfold::job {
namespace {

results::Series row_means(const Inputs& inputs, const io::Series& series) {
  auto means = row_sums(inputs, [&](Index place) {
    return inputs.info().metadata.value_at(series, inputs.first().selected()[place]);
  });
  for (Index row = 0; row < inputs.rows(); ++row)
    means[row] /= static_cast<double>(inputs.places_of({row, row + 1}).size());
  return {series.name, series.units, std::move(means)};
}

std::uint64_t hash_of(const results::Series& series) {
  return checksum(std::as_bytes(std::span(series.values)));
}

void add_series(ScanOfRows& found, results::Series copy) {
  const auto is_there = [&](const results::Series& other) {
    return other.name == copy.name && hash_of(other) == hash_of(copy);
  };
  if (std::none_of(found.series.begin(), found.series.end(), is_there))
    found.series.push_back(std::move(copy));
}

void add_copies(const Inputs& inputs, const Input& input, ScanOfRows& found, Notices& notices) {
  for (const std::string& spec : input.copies) {
    results::Series copy = row_means(inputs, inputs.first().stack.read_values(spec, notices));
    found.identity.emplace_back("copy." + copy.name, hash_text(hash_of(copy)));
    add_series(found, std::move(copy));
  }
}

/// A bare name is one of the motors and copies, or else is looked for in the input.
results::Series positions_of(const Inputs& inputs, const std::string& spec, const ScanOfRows& found,
                             Notices& notices) {
  const bool is_bare = spec.find("::") == std::string::npos;
  const auto known = std::find_if(found.series.rbegin(), found.series.rend(),
                                  [&](const results::Series& series) { return series.name == spec; });
  if (known != found.series.rend()) return *known;
  return row_means(inputs, inputs.first().stack.read_values(is_bare ? "::" + spec : spec, notices));
}

/// Nothing that needs all the positions, and no check that the scan is filled.
ScanOfRows find_scan_so_far(const Inputs& inputs, const Input& input) {
  ScanOfRows found;
  Notices said_at_the_end;
  add_copies(inputs, input, found, said_at_the_end);
  if (!input.scan_shape.empty()) check_extents(input.scan_shape);
  if (!input.grid.empty()) return found;
  const bool rows_are_points = inputs.frames_per_row == 1 && input.frames.empty();
  found.scan.shape =
      input.scan_shape.empty() && rows_are_points ? inputs.info().metadata.scan_shape : input.scan_shape;
  found.scan.zigzag = input.zigzag && !found.scan.shape.empty();
  return found;
}

ScanOfRows find_grid(const Inputs& inputs, const Input& input, Notices& notices) {
  if (input.scan_shape.empty())
    throw Refused("--grid needs the numbers of its cells; give them as --scan-shape");
  check_extents(input.scan_shape);
  if (input.grid.size() != input.scan_shape.size() || std::ranges::count(input.grid, "") > 0) {
    throw Refused("--grid is {}; name a motor for each of the {} axes of --scan-shape, the slowest first",
                  in_quotes(join(input.grid, ",")), input.scan_shape.size());
  }
  if (input.zigzag) throw Refused("--zigzag has no effect with --grid, which goes by the positions; drop it");
  ScanOfRows found;
  found.scan.shape = input.scan_shape;
  found.identity = {{"scan_shape", extents_text(input.scan_shape, ",")}};
  for (const io::Series& motor : inputs.info().metadata.motors)
    found.series.push_back(row_means(inputs, motor));
  add_copies(inputs, input, found, notices);
  std::vector<results::Series> motors;
  for (const std::string& spec : input.grid) {
    if (std::ranges::count(input.grid, spec) > 1)
      throw Refused("--grid names {} twice; name two motors", spec);
    add_series(found, motors.emplace_back(positions_of(inputs, spec, found, notices)));
    found.identity.emplace_back("grid", hash_text(hash_of(motors.back())));
  }
  place_on_grid(found.scan, motors, notices);
  return found;
}

}  // namespace

std::vector<double> row_sums(const Inputs& inputs, const std::function<double(Index)>& value_at) {
  std::vector<double> sums(inputs.rows());
  for (Index place = 0; place < inputs.frames_per_detector(); ++place)
    sums[place / inputs.frames_per_row] += value_at(place);
  return sums;
}

ScanOfRows find_scan(const Inputs& inputs, const Input& input, Notices& notices) {
  if (inputs.is_growing) return find_scan_so_far(inputs, input);
  if (!input.grid.empty()) return find_grid(inputs, input, notices);
  const io::Metadata& metadata = inputs.info().metadata;
  // The input's own shape holds only where each of its frames makes one row, in order.
  const bool rows_are_points =
      inputs.frames_per_row == 1 && inputs.info().selected.is_all_of(inputs.info().frames);
  ScanOfRows found;
  results::Scan& scan = found.scan;
  const std::vector<Index>& own_shape = metadata.map_shape();
  if (!input.scan_shape.empty()) {
    check_extents(scan.shape = input.scan_shape);
  } else if (rows_are_points) {
    scan.shape = own_shape;
    found.is_loose = metadata.scan_shape.empty() && !own_shape.empty();
  } else if (!own_shape.empty()) {
    notices.emplace_back(
        "no map is written, since the rows are not the scan's points; --scan-shape makes one");
  }
  const bool lines_hold = rows_are_points && !own_shape.empty() && scan.shape.back() == own_shape.back();
  scan.zigzag = input.zigzag || (lines_hold && metadata.zigzag);
  if (scan.zigzag && scan.shape.empty()) throw Refused("--zigzag needs a scan; give its --scan-shape");
  found.is_loose &= !input.zigzag;
  if (!scan.shape.empty() && !found.is_loose)
    found.identity.emplace_back("scan_shape", extents_text(scan.shape, ","));
  if (scan.zigzag && !found.is_loose) found.identity.emplace_back("zigzag", "yes");

  for (const io::Series& motor : metadata.motors) {
    if (motor.axis >= 0 && rows_are_points && scan.shape == metadata.scan_shape) {
      scan.axes.resize(scan.shape.size());
      scan.axes[motor.axis] = {motor.name, motor.name, motor.units, motor.values, {}};
    } else {
      found.series.push_back(row_means(inputs, motor));
    }
  }
  std::vector<std::string> motors;
  for (const results::Series& motor : found.series) {
    if (!io::is_clock(motor.name)) motors.push_back(motor.name);
  }
  add_copies(inputs, input, found, notices);
  if (!input.scan_shape.empty() || input.zigzag) {
    const Evidence evidence{found.series, motors, rows_are_points ? own_shape : std::vector<Index>{},
                            inputs.rows()};
    if (!input.scan_shape.empty()) check_points(scan.shape, evidence, notices);
    compare_with_motors(scan, evidence, notices);
  }
  return found;
}

}  // namespace ringfold::job
