#include "io/results/result.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/failure.hpp"
#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/damage.hpp"
#include "io/results/folder.hpp"
#include "io/results/grid.hpp"
#include "io/results/identity.hpp"
#include "io/results/rows_so_far.hpp"
#include "io/results/scan_map.hpp"
#include "io/results/stored_run.hpp"

namespace ringfold::results {
namespace {

std::string entry_of(const std::string& output) { return output.empty() ? "/entry" : "/entry/" + output; }

std::vector<std::string> outputs_of(const Target& target) {
  std::vector<std::string> names;
  for (const Column& column : target.columns) {
    if (!column.path.ends_with("/data/I")) continue;
    const std::string entry = directory_of(directory_of(column.path));
    names.push_back(entry == "/entry" ? "" : file_name_of(entry));
  }
  return names;
}

std::string pick_output(const std::string& path, std::vector<std::string> names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) != names.end()) return name;
  if (name.empty() && !names.empty()) return names[0];
  std::erase(names, "");
  throw Refused("{} has no output named {}; {}", path, in_quotes(name),
                names.empty() ? "it has only one, so leave the name out" : "it has " + join(names, ", "));
}

/// The output that a column belongs to.
std::string owner_of(const Column& column, const std::vector<std::string>& outputs) {
  for (const std::string& name : outputs) {
    if (!name.empty() && column.path.starts_with(entry_of(name) + "/")) return name;
  }
  return {};
}

/// Empty where it is not an HDF5 file.
h5::Handle try_open_file(const std::string& path) {
  try {
    return h5::open_file(path);
  } catch (const Refused&) {
    return {};
  }
}

bool is_reduction(hid_t file) { return file >= 0 && h5::number_attribute(file, "ringfold_reduce_version"); }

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
  if (names.empty()) return std::vector<Axis>(shape.size());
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

/// From the twin that the map has of this column.
Scan read_scan(hid_t entry, const Column& column) {
  const h5::Handle map = h5::try_open(entry, "map");
  if (!map.valid()) return {};
  const std::vector<Index> shape = h5::shape_of(h5::open(map, file_name_of(column.path)));
  if (shape.size() <= column.shape.size()) return {};
  Scan scan;
  scan.zigzag = h5::number_attribute(map, "zigzag").value_or(0) != 0;
  scan.shape.assign(shape.begin(), shape.end() - std::ssize(column.shape));
  scan.axes = read_axes(map, shape);
  scan.axes.resize(scan.shape.size());
  scan.cells = read_cells(map, limits::product(scan.shape, limits::frames, h5::name_of(map) + ": points"));
  return scan;
}

}  // namespace

Result::Result(const std::string& path, const std::string& name, Accept accept)
    : path_(path), so_far_(accept == Accept::anything ? RowsSoFar::find(path) : nullptr) {
  if (so_far_) {
    file_ = so_far_->take_description();
  } else if (file_status(path).value_or(FileStatus{}).is_regular) {
    file_ = try_open_file(path);
  }
  if (accept == Accept::anything && is_reduction(file_)) {
    outputs_ = {pick_output(path, {""}, name)};
    open_reduction();
  } else {
    open_patterns(name);
  }
}

void Result::open_patterns(const std::string& name) {
  const StoredRun run = so_far_ ? so_far_->run() : expect_result(path_);
  outputs_ = outputs_of(run.target);
  pattern_.name = pick_output(path_, outputs_, name);
  entry_ = entry_of(pattern_.name);
  for (const Column& column : run.target.columns) {
    if (column.is_content() || owner_of(column, outputs_) != pattern_.name) continue;
    (directory_of(column.path) == entry_ + "/data" ? columns_ : quantities_).push_back(column);
  }
  if (columns_.empty()) throw Refused("{} has lost its intensities", path_);
  status_ = so_far_ ? so_far_->statuses() : read_statuses(file_);
  described_rows_ = run.target.rows;
  if (status_.empty() && so_far_)
    throw Refused("{} is not finished, and has no rows yet; `ringfold status` tells how it stands", path_);
  const h5::Handle entry = h5::open(file_, entry_);
  pattern_.axes = read_axes(h5::open(entry, "data"), columns_[0].shape_with(rows()));
  pattern_.axes.erase(pattern_.axes.begin());
  auto is_lost = [](const Axis& axis) { return axis.centres.empty(); };
  if (pattern_.axes.empty() || std::any_of(pattern_.axes.begin(), pattern_.axes.end(), is_lost))
    throw Refused("{} has lost its axes", path_);
  pattern_.empty = h5::number_at(entry, "reduction/empty_bin_value").value_or(0);
  wavelength_m_ = h5::number_at(entry, "instrument/monochromator/wavelength").value_or(std::nan("")) * 1e-10;
  scan_ = read_scan(entry, columns_[0]);
  attempt([&] {
    for (const auto& [key, value] : read_identity(h5::open(file_, "/entry/ringfold"))) {
      if (key == "movement")
        rows_move_ = !value.ends_with("energy") || pattern_.axes.back().long_name != "2theta";
    }
  });
}

void Result::open_reduction() {
  for (const char* name : {"frame-sum", "annular", "com"}) {
    const std::string path = fmt::format("/entry/data/{}", name);
    const h5::Handle dataset = h5::try_open(file_, path);
    if (!h5::is_dataset(dataset)) continue;
    const std::vector<Index> shape = h5::shape_of(dataset);
    if (shape.empty() || shape.size() > 2 || (rows() > 0 && shape[0] != rows()) ||
        limits::product(shape, INT64_MAX, h5::name_of(dataset) + ": values") == 0) {
      throw Refused("{} is damaged", h5::name_of(dataset));
    }
    status_.resize(limits::check(shape[0], limits::frames, path_ + ": rows"), RowStatus::good);
    quantities_.push_back({path, PixelType::f64, {shape.begin() + 1, shape.end()}});
    limits::check(quantities_.back().elements(), limits::bins, path_ + ": values of a frame");
  }
  if (h5::try_open(file_, status_path).valid() && rows() > 0) {
    std::vector<RowStatus> stored = read_statuses(file_);
    if (stored.size() == status_.size()) status_ = std::move(stored);
  }
  described_rows_ = rows();
  wavelength_m_ = std::nan("");
  if (!quantities_.empty()) scan_ = read_scan(h5::open(file_, entry_), quantities_[0]);
}

std::vector<double> Result::read_for_each_row(hid_t dataset) const {
  std::vector<double> values = h5::read_numbers(dataset, described_rows_);
  if (std::ssize(values) != described_rows_) throw Refused("{} does not fit the data", h5::name_of(dataset));
  values.resize(rows());
  return values;
}

std::string Result::title() const {
  return file_name_of(path_) + (pattern_.name.empty() ? "" : ": ") + pattern_.name;
}

void Result::expect_sound(std::span<const Index> rows) const {
  // The rows of an unfinished run are checked whenever they are read.
  const std::string damage = has_pattern() && is_finished() ? find_damage(path_, rows) : "";
  if (damage.empty()) return;
  throw Refused("cannot use {}: {}. Restore it, with its .parts folder if it has one, or integrate again",
                path_, damage);
}

std::vector<Series> Result::series() const {
  std::vector<Series> all;
  const h5::Handle frames = h5::try_open(file_, "/entry/frames");
  for (const std::string& name : frames.valid() ? h5::children(frames) : std::vector<std::string>{}) {
    if (name == "status" || name == "files" || name == "file" || name == "index") continue;
    const h5::Handle dataset = h5::try_open(frames, name);
    if (!h5::is_dataset(dataset) || h5::shape_of(dataset) != std::vector{described_rows_}) continue;
    all.push_back({name, h5::string_attribute(dataset, "units").value_or(""), read_for_each_row(dataset)});
  }
  return all;
}

std::vector<double> Result::monitor() const {
  const h5::Handle dataset = h5::try_open(file_, entry_ + "/monitor/data");
  return dataset.valid() ? read_for_each_row(dataset) : std::vector<double>{};
}

std::vector<Series> Result::counters() const {
  std::vector<Series> all = series();
  auto add = [&](Series more, bool first) {
    auto has_name = [&](const Series& other) { return other.name == more.name; };
    if (std::none_of(all.begin(), all.end(), has_name))
      all.insert(first ? all.begin() : all.end(), std::move(more));
  };
  // Where a motor was also copied for each frame, those are its measured positions, and they are kept.
  for (std::size_t index = scan_.shape.size(); index-- > 0;) {
    const Axis& axis = scan_.axes[index];
    if (axis.centres.empty() || !scan_.cells.empty()) continue;
    Series motor{axis.name, axis.units, std::vector<double>(rows())};
    for (Index row = 0; row < rows(); ++row) motor.values[row] = axis.centres[index_along(scan_, index, row)];
    add(std::move(motor), true);
  }
  if (std::vector<double> values = monitor(); !values.empty()) add({"monitor", "", std::move(values)}, false);
  return all;
}

Sources Result::sources() const {
  const h5::Handle names = h5::try_open(file_, "/entry/frames/files");
  if (!names.valid()) return {};
  auto whole_numbers = [&](const char* path) {
    std::vector<Index> values(rows());
    h5::read_box(h5::open(file_, path), std::array<Index, 1>{}, std::array{rows()}, PixelType::i64,
                 std::as_writable_bytes(std::span(values)));
    return values;
  };
  Sources sources{h5::read_strings(names), whole_numbers("/entry/frames/file"),
                  whole_numbers("/entry/frames/index")};
  for (const Index file : sources.file) {
    if (file < 0 || file >= std::ssize(sources.files))
      throw Refused("{} has lost the names of its sources", path_);
  }
  return sources;
}

std::string Result::name_of(const Column& column) const {
  const std::string name = column.path.substr(std::min(entry_.size() + 1, column.path.size()));
  return name.starts_with("data/") ? file_name_of(name) : name;
}

std::string Result::units_of(const Column& column) const {
  return h5::string_attribute(h5::open(file_, column.path), "units").value_or("");
}

const Column* Result::find(const std::string& name) const {
  for (const auto* list : {&columns_, &quantities_}) {
    for (const Column& column : *list) {
      if (name_of(column) == name || column.path == name || column.path == entry_ + "/" + name)
        return &column;
    }
  }
  return nullptr;
}

const Column& Result::expect(const std::string& name) const {
  if (const Column* column = find(name)) return *column;
  std::vector<std::string> names;
  for (const auto* list : {&columns_, &quantities_}) {
    for (const Column& column : *list) {
      if (!column.path.ends_with("_errors")) names.push_back(name_of(column));
    }
  }
  throw Refused("{} has no quantity named {}; it has {}", title(), in_quotes(name),
                names.empty() ? "none for each frame" : join(names, ", "));
}

bool Result::has_sectors(const Column& column) const {
  return pattern_.axes.size() == 2 && !column.shape.empty() &&
         column.shape[0] == std::ssize(pattern_.axes[0].centres);
}

std::vector<double> Result::numbers(const std::string& name) const {
  return h5::read_numbers(h5::open(file_, entry_ + "/" + name), limits::bins);
}

void Result::read_rows(const Column& column, std::span<const Index> rows, PixelType type,
                       const Visit& visit) const {
  if (std::ranges::any_of(rows, [&](Index row) { return row >= this->rows(); }))
    return read_cell_means(*this, column, rows, type, visit);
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
      if (rows[first] < 0) {
        with_pixel_type(type, [&](auto zero) {
          using Value = decltype(zero);
          std::fill_n(reinterpret_cast<Value*>(&block[(first - begin) * row_bytes]), column.elements(),
                      std::numeric_limits<Value>::quiet_NaN());
        });
        continue;
      }
      // The backward lines of a zigzag are read forwards, in one piece, and then turned round.
      const Index step = first + 1 < end && rows[first + 1] >= 0 && rows[first + 1] < rows[first] ? -1 : 1;
      while (first + count < end && rows[first + count] >= 0 &&
             rows[first + count] == rows[first] + step * count)
        ++count;
      const Index lowest = std::min(rows[first], rows[first + count - 1]);
      const std::span<std::byte> piece =
          std::span(block).subspan((first - begin) * row_bytes, count * row_bytes);
      if (so_far_) {
        so_far_->read(column, {lowest, lowest + count}, type, piece);
      } else {
        const h5::Selection box = h5::rows_of(shape, {lowest, lowest + count});
        h5::read_box(dataset, box.start, box.count, type, piece);
      }
      for (Index index = 0; step < 0 && index < count / 2; ++index) {
        std::swap_ranges(piece.begin() + index * row_bytes, piece.begin() + (index + 1) * row_bytes,
                         piece.end() - (index + 1) * row_bytes);
      }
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

Scan Result::scan_on_motors() const {
  Scan scan = scan_;
  if (scan.shape.size() > 1) find_motors(scan, series());
  return scan;
}

std::vector<Index> Result::rows_by_point() const {
  if (!scan_.cells.empty()) return cell_numbers(*this);
  std::vector<Index> by_point(points_of(scan_), -1);
  for (Index row = 0; row < std::min(rows(), std::ssize(by_point)); ++row)
    by_point[point_of(scan_, row)] = row;
  return by_point;
}

bool is_result(const std::string& path) {
  if (!unfinished_run(folder_of(path)).empty()) return true;
  const h5::Handle file =
      file_status(path).value_or(FileStatus{}).is_regular ? try_open_file(path) : h5::Handle();
  return file.valid() && (is_reduction(file) || h5::try_open(file, "/entry/ringfold/columns").valid());
}

std::string label_of(const std::string& name, const std::string& units) {
  return units.empty() ? name : fmt::format("{} ({})", name, units);
}

std::string axis_name(const Axis& axis) {
  return axis.long_name == "azimuthal bin center" ? "azimuth" : axis.long_name;
}

std::string axis_label(const Axis& axis) { return label_of(axis_name(axis), axis.units); }

Axis frame_axis(std::span<const Index> rows) {
  return {"frame", "frame", "", {rows.begin(), rows.end()}, {}};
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
