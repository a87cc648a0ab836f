#include "io/results/grid.hpp"

#include <algorithm>
#include <cmath>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "io/chunks/pixels.hpp"
#include "io/h5/read.hpp"
#include "io/results/scan_map.hpp"
#include "io/results/stored_run.hpp"

namespace ringfold::results {
namespace {

constexpr const char* cells_name = "cell_of_row";
constexpr const char* counts_name = "rows_in_cell";
constexpr const char* twin_mark = "mean_of";

/// The good rows of each cell, in their order.
class CellRows {
 public:
  CellRows(std::span<const Index> cells, std::span<const RowStatus> statuses, Index points)
      : starts_(points + 1) {
    for (Index row = 0; row < std::min(std::ssize(cells), std::ssize(statuses)); ++row) {
      if (cells[row] < 0 || statuses[row] != RowStatus::good) continue;
      rows_.push_back(row);
      ++starts_.at(cells[row] + 1);
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    std::ranges::stable_sort(rows_, {}, [&](Index row) { return cells[row]; });
  }
  explicit CellRows(const Result& result)
      : CellRows(result.scan().cells, result.statuses(), points_of(result.scan())) {}

  /// None for a negative point.
  std::span<const Index> operator[](Index point) const {
    if (point < 0) return {};
    return std::span(rows_).subspan(starts_.at(point), starts_.at(point + 1) - starts_[point]);
  }

 private:
  std::vector<Index> starts_;
  std::vector<Index> rows_;
};

/// NaN, as of a fit that failed, is left out. Errors become the error of the mean.
class CellMean {
 public:
  CellMean(const std::string& path, Index elements)
      : of_errors_(path.ends_with("_errors")), sums_(elements), counts_(elements) {}

  void add(std::span<const double> row) {
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      if (std::isnan(row[i])) continue;
      sums_[i] += of_errors_ ? row[i] * row[i] : row[i];
      ++counts_[i];
    }
  }

  /// Appends the mean, and begins the next.
  void take(PixelType type, Bytes& means) {
    for (std::size_t i = 0; i < sums_.size(); ++i)
      sums_[i] = counts_[i] == 0 ? NAN : (of_errors_ ? std::sqrt(sums_[i]) : sums_[i]) / counts_[i];
    const std::size_t end = means.size();
    means.resize(end + sums_.size() * size_of(type));
    io::convert_pixels(std::as_bytes(std::span(sums_)).data(), PixelType::f64, &means[end], type,
                       std::ssize(sums_));
    std::ranges::fill(sums_, 0);
    std::ranges::fill(counts_, 0);
  }

 private:
  bool of_errors_;
  std::vector<double> sums_;
  std::vector<double> counts_;
};

constexpr std::size_t means_block_bytes = std::size_t{4} << 20;

class GridFiller {
 public:
  GridFiller(const std::string& path, const std::string& home, const Heartbeat& heartbeat)
      : path_(path),
        file_(h5::open_file(path)),
        heartbeat_(heartbeat),
        access_(h5::own(H5Pcreate(H5P_DATASET_ACCESS), "{}", path)) {
    h5::check(H5Pset_virtual_prefix(access_, home.c_str()), "{}", path);
  }

  void fill_map(const std::string& entry) {
    const h5::Handle map = h5::try_open(file_, entry + "/map");
    if (!map.valid() || !h5::try_open(map, cells_name).valid()) return;
    const Index points =
        limits::product(h5::shape_of(h5::open(map, counts_name)), limits::frames, path_ + ": cells");
    const std::vector<Index> cells = read_cells(map, points);
    std::vector<RowStatus> statuses(cells.size());
    h5::read_box(open(status_path), std::vector<Index>{0}, std::vector{std::ssize(cells)}, PixelType::u8,
                 std::as_writable_bytes(std::span(statuses)));
    fill_group(map, CellRows(cells, statuses, points), points);
  }

  std::vector<std::string> entries() const {
    std::vector<std::string> paths{"/entry"};
    for (const std::string& name : h5::children(h5::open(file_, "/entry"))) paths.push_back("/entry/" + name);
    return paths;
  }

 private:
  h5::Handle open(const std::string& dataset) const {
    return h5::own(H5Dopen2(file_, dataset.c_str(), access_), "cannot open {} in {}", dataset, path_);
  }

  void fill_group(hid_t group, const CellRows& cells, Index points) {
    for (const std::string& name : h5::children(group)) {
      const h5::Handle member = h5::open(group, name);
      if (h5::is_group(member)) fill_group(member, cells, points);
      if (const auto source = h5::string_attribute(member, twin_mark))
        fill_twin(member, *source, cells, points);
    }
  }

  void fill_twin(hid_t twin, const std::string& source, const CellRows& cells, Index points) {
    const h5::Handle rows = open(source);
    const std::vector<Index> shape = h5::shape_of(rows);
    const PixelType type =
        H5Tget_size(h5::own(H5Dget_type(twin), "{}", path_)) == 4 ? PixelType::f32 : PixelType::f64;
    std::vector<double> values(product(std::span(shape).subspan(1)));
    CellMean mean(source, std::ssize(values));
    File file(path_, File::Mode::update);
    Index offset = h5::offset_of(twin);
    Bytes block;
    for (Index point = 0; point < points; ++point) {
      for (const Index row : cells[point]) {
        const h5::Selection box = h5::rows_of(shape, {row, row + 1});
        h5::read_box(rows, box.start, box.count, PixelType::f64, std::as_writable_bytes(std::span(values)));
        mean.add(values);
      }
      mean.take(type, block);
      if (block.size() < means_block_bytes && point + 1 < points) continue;
      file.write(offset, block);
      offset += std::ssize(block);
      block.clear();
      heartbeat_();
    }
    file.close();
  }

  const std::string& path_;
  h5::Handle file_;
  const Heartbeat& heartbeat_;
  h5::Handle access_;
};

}  // namespace

h5::Handle create_twin(const Scan& scan, Index rows, const Column& column, hid_t map,
                       const std::string& name) {
  if (scan.cells.empty()) return scan_view(scan, rows, column).create(map, name);
  h5::Handle twin = h5::reserve(map, name, column.type, scan.shape + column.shape);
  h5::set_string(twin, twin_mark, column.path);
  return twin;
}

std::vector<std::string> write_cells(const Scan& scan, hid_t map) {
  if (scan.cells.empty()) return {};
  std::vector<Index> counts(points_of(scan));
  for (const Index cell : scan.cells) {
    if (cell >= 0) ++counts.at(cell);
  }
  h5::write_array(map, cells_name, PixelType::i64, std::vector{std::ssize(scan.cells)},
                  std::as_bytes(std::span(scan.cells)));
  h5::write_array(map, counts_name, PixelType::i64, scan.shape, std::as_bytes(std::span(counts)));
  return {cells_name, counts_name};
}

std::vector<Index> read_cells(hid_t map, Index points) {
  const h5::Handle dataset = h5::try_open(map, cells_name);
  if (!dataset.valid()) return {};
  std::vector<Index> cells;
  for (const double cell : h5::read_numbers(dataset, limits::frames)) {
    if (!(cell >= -1 && cell < static_cast<double>(points)))
      throw Refused("{} is damaged", h5::name_of(dataset));
    cells.push_back(static_cast<Index>(cell));
  }
  return cells;
}

void fill_grids(const std::string& path, const std::string& home, const Heartbeat& heartbeat) {
  GridFiller filler(path, home, heartbeat);
  for (const std::string& entry : filler.entries()) filler.fill_map(entry);
}

std::vector<Index> cell_numbers(const Result& result) {
  const CellRows cells(result);
  std::vector<Index> numbers(points_of(result.scan()));
  for (Index point = 0; point < std::ssize(numbers); ++point)
    numbers[point] = cells[point].empty() ? -1 : result.rows() + point;
  return numbers;
}

std::vector<Index> rows_behind(const Result& result, std::span<const Index> numbers) {
  const CellRows cells(result);
  std::vector<Index> rows;
  for (const Index number : numbers) {
    for (const Index row : cells[number - result.rows()]) rows.push_back(row);
  }
  return rows;
}

void read_cell_means(const Result& result, const Column& column, std::span<const Index> numbers,
                     PixelType type, const Result::Visit& visit) {
  const CellRows cells(result);
  CellMean mean(column.path, column.elements());
  Bytes block;
  for (Index begin = 0, end = 1; end <= std::ssize(numbers); ++end) {
    result.for_each_row(column, cells[numbers[end - 1] - result.rows()],
                        [&](Index, std::span<const double> values) { mean.add(values); });
    mean.take(type, block);
    if (block.size() < means_block_bytes && end < std::ssize(numbers)) continue;
    visit({std::exchange(begin, end), end}, block);
    block.clear();
  }
}

}  // namespace ringfold::results
