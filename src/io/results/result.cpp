#include "io/results/result.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/folder.hpp"
#include "io/results/scan_map.hpp"
#include "io/results/stored_run.hpp"

namespace ringfold::results {
namespace {

/// The columns of one pattern, and the entry or subentry that holds them.
struct Group {
  std::string name;
  std::string path;
  std::vector<Column> columns{};
};

std::vector<Group> groups_of(const Target& target) {
  std::vector<Group> groups;
  for (const Column& column : target.columns) {
    const std::string path = directory_of(directory_of(column.path));
    if (groups.empty() || groups.back().path != path)
      groups.push_back({path == "/entry" ? "" : file_name_of(path), path});
    groups.back().columns.push_back(column);
  }
  return groups;
}

Group pick_group(const std::string& path, const std::vector<Group>& groups, const std::string& name) {
  std::vector<std::string> names;
  for (const Group& group : groups) {
    if (group.name == name) return group;
    if (!group.name.empty()) names.push_back(group.name);
  }
  if (name.empty()) return groups.at(0);
  throw Refused("{} has no output named {}; {}", path, in_quotes(name),
                names.empty() ? "it has only one, so leave the name out" : "it has " + join(names, ", "));
}

StoredRun expect_result(const std::string& path) {
  if (!file_exists(path)) {
    if (unfinished_run(folder_of(path)).empty()) throw Refused("{} does not exist; check the name", path);
    throw Refused("{} is not finished; `ringfold status` tells how far it is", path);
  }
  std::optional<StoredRun> run = read_stored_run(path);
  if (!run) throw Refused("{} is not a result of `ringfold integrate`, or is damaged", path);
  return std::move(*run);
}

/// An axis for each dimension of an NXdata group's signal; one named "." has no centres.
std::vector<Axis> read_axes(hid_t group, std::span<const Index> shape) {
  const std::vector<std::string> names = h5::strings_attribute(group, "axes");
  if (names.size() != shape.size()) throw Refused("{} has lost its axes", h5::name_of(group));
  std::vector<Axis> axes(shape.size());
  for (std::size_t index = 0; index < axes.size(); ++index) {
    if (names[index] == ".") continue;
    const h5::Handle dataset = h5::open(group, names[index]);
    const h5::Handle edges = h5::try_open(group, names[index] + "_edges");
    axes[index] = {names[index], h5::string_attribute(dataset, "long_name").value_or(names[index]),
                   h5::string_attribute(dataset, "units").value_or(""),
                   h5::read_numbers(dataset, shape[index]),
                   edges.valid() ? h5::read_numbers(edges, shape[index] + 1) : std::vector<double>{}};
    if (std::ssize(axes[index].centres) != shape[index])
      throw Refused("{} does not fit the data", h5::name_of(dataset));
  }
  return axes;
}

Scan read_scan(hid_t entry, std::size_t row_dimensions) {
  const h5::Handle map = h5::try_open(entry, "map");
  if (!map.valid()) return {};
  const std::vector<Index> shape = h5::shape_of(h5::open(map, "I"));
  if (shape.size() <= row_dimensions) return {};
  Scan scan{shape, h5::number_attribute(map, "zigzag").value_or(0) != 0, read_axes(map, shape)};
  scan.shape.resize(shape.size() - row_dimensions);
  scan.axes.resize(scan.shape.size());
  limits::product(scan.shape, limits::frames, h5::name_of(map) + ": points");
  return scan;
}

}  // namespace

Result::Result(const std::string& path, const std::string& name) : path_(path) {
  const StoredRun run = expect_result(path);
  const Group group = pick_group(path, groups_of(run.target), name);
  file_ = h5::open_file(path);
  columns_ = group.columns;
  status_ = read_statuses(file_);
  const h5::Handle entry = h5::open(file_, group.path);
  pattern_.name = group.name;
  pattern_.axes = read_axes(h5::open(entry, "data"), columns_[0].shape_with(rows()));
  pattern_.axes.erase(pattern_.axes.begin());
  for (const Axis& axis : pattern_.axes) {
    if (axis.centres.empty()) throw Refused("{} has lost its axes", path);
  }
  pattern_.empty = h5::number_at(entry, "reduction/empty_bin_value").value_or(0);
  wavelength_m_ = h5::number_at(entry, "instrument/monochromator/wavelength").value_or(std::nan("")) * 1e-10;
  scan_ = read_scan(entry, pattern_.axes.size());
}

std::string Result::title() const {
  return file_name_of(path_) + (pattern_.name.empty() ? "" : ": ") + pattern_.name;
}

const Column* Result::find(const std::string& name) const {
  const auto found = std::find_if(columns_.begin(), columns_.end(),
                                  [&](const Column& column) { return file_name_of(column.path) == name; });
  return found == columns_.end() ? nullptr : &*found;
}

void Result::read_rows(const Column& column, std::span<const Index> rows, PixelType type,
                       const Visit& visit) const {
  const h5::Handle dataset = h5::open(file_, column.path);
  const Index row_bytes = column.elements() * size_of(type);
  const Index block_rows = std::max<Index>(1, (Index{4} << 20) / row_bytes);
  const std::vector<Index> shape = column.shape_with(this->rows());
  Bytes block;
  for (Index begin = 0; begin < std::ssize(rows); begin += block_rows) {
    const Index end = std::min(std::ssize(rows), begin + block_rows);
    block.resize((end - begin) * row_bytes);
    for (Index first = begin, count = 0; first < end; first += count) {
      count = 1;
      while (first + count < end && rows[first + count] == rows[first] + count) ++count;
      const h5::Selection box = h5::rows_of(shape, {rows[first], rows[first] + count});
      h5::read_box(dataset, box.start, box.count, type,
                   std::span(block).subspan((first - begin) * row_bytes, count * row_bytes));
    }
    visit({begin, end}, block);
  }
}

void Result::for_each_row(const Column& column, std::span<const Index> rows,
                          const std::function<void(Index, std::span<const double>)>& visit) const {
  const Index width = column.elements();
  std::vector<double> widened(width);
  read_rows(column, rows, column.type, [&](Range positions, ByteView bytes) {
    for (Index index = 0; index < positions.size(); ++index) {
      with_pixel_type(column.type, [&](auto zero) {
        std::copy_n(reinterpret_cast<const decltype(zero)*>(bytes.data()) + index * width, width,
                    widened.begin());
      });
      visit(positions.begin + index, widened);
    }
  });
}

std::vector<double> Result::row(const Column& column, Index row) const {
  std::vector<double> copy;
  for_each_row(column, {&row, 1},
               [&](Index, std::span<const double> values) { copy.assign(values.begin(), values.end()); });
  return copy;
}

std::vector<Index> Result::rows_by_point() const {
  std::vector<Index> by_point(points_of(scan_), -1);
  for (Index row = 0; row < std::min(rows(), std::ssize(by_point)); ++row)
    by_point[point_of(scan_, row)] = row;
  return by_point;
}

std::string axis_name(const Axis& axis) {
  return axis.long_name == "azimuthal bin center" ? "azimuth" : axis.long_name;
}

std::string axis_label(const Axis& axis) {
  return axis.units.empty() ? axis_name(axis) : fmt::format("{} ({})", axis_name(axis), axis.units);
}

std::optional<double> even_step(const Axis& axis) {
  const std::vector<double>& at = axis.centres;
  if (at.size() < 2) return std::nullopt;
  const double step = (at.back() - at.front()) / static_cast<double>(at.size() - 1);
  for (std::size_t point = 0; point < at.size(); ++point) {
    if (!(std::fabs(at[point] - at.front() - step * static_cast<double>(point)) < std::fabs(step) / 4))
      return std::nullopt;
  }
  return step;
}

}  // namespace ringfold::results
