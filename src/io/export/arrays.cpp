// NPZ and Zarr, which hold the same arrays under the same names.
#include <algorithm>
#include <set>

#include "base/file.hpp"
#include "io/export/writers.hpp"
#include "io/formats/npy/npz_writer.hpp"
#include "io/formats/zarr/writer.hpp"
#include "io/results/staged.hpp"

namespace ringfold::exports {
namespace {

constexpr Index piece_bytes = Index{4} << 20;

/// An entry is what one row, or one point of the scan, adds to an array.
struct Array {
  std::string name;
  PixelType type;
  std::vector<Index> outer_shape;  ///< Counts the entries.
  std::vector<Index> entry_shape;
  std::vector<std::string> dimensions;
  std::string units;
  std::function<Bytes(Range entries)> read;

  Index entries() const { return product(outer_shape); }
  Index entry_bytes() const { return product(entry_shape) * size_of(type); }
  Index entries_in_piece() const { return std::max<Index>(1, piece_bytes / entry_bytes()); }
};

/// Rows as they are listed, or in the shape of the scan.
struct Arrangement {
  std::string prefix;
  std::vector<Index> shape;
  std::vector<std::string> dimensions;
  std::vector<Index> rows;
};

class ArrayList {
 public:
  explicit ArrayList(const Export& job)
      : result_(job.result), listed_{"", {std::ssize(job.rows)}, {"frame"}, job.rows} {
    for (const results::Column& column : result_.columns()) add_column(listed_, column);
    for (const results::Column& column : result_.quantities()) add_column(listed_, column);
    std::vector<results::RowStatus> status;
    status.reserve(job.rows.size());
    for (const Index row : job.rows) status.push_back(result_.status(row));
    add("frame", PixelType::i64, job.rows, listed_.shape, {"frame"});
    add("status", PixelType::u8, std::move(status), listed_.shape, {"frame"});
    add_pattern_axes("");
    const std::vector<results::Series> counters = result_.counters();
    if (job.is_whole_scan()) add_map(counters);
    for (const results::Series& counter : counters) add_counter(listed_, counter);
  }
  ArrayList(const ArrayList&) = delete;
  ArrayList& operator=(const ArrayList&) = delete;

  const std::vector<Array>& arrays() const { return arrays_; }

 private:
  /// Motors and counters are named by the user. Zarr makes a folder of each name, beside its own dot files.
  std::string free_name(const std::string& prefix, std::string name) const {
    if (name.starts_with('.')) name[0] = '_';
    std::string free = prefix + name;
    auto clashes = [&](const Array& array) {
      return array.name == free || array.name.starts_with(free + "/");
    };
    for (int number = 2; std::any_of(arrays_.begin(), arrays_.end(), clashes); ++number)
      free = fmt::format("{}{}_{}", prefix, name, number);
    return free;
  }

  template <class Value>
  void add(const std::string& name, PixelType type, std::vector<Value> values,
           const std::vector<Index>& shape, const std::vector<std::string>& dimensions,
           const std::string& units = {}) {
    auto read = [values = std::move(values)](Range entries) {
      const ByteView bytes = std::as_bytes(std::span(values).subspan(entries.begin, entries.size()));
      return Bytes(bytes.begin(), bytes.end());
    };
    arrays_.push_back({name, type, shape, {}, dimensions, units, std::move(read)});
  }

  void add_axis(const std::string& name, const std::vector<double>& values, const std::string& units) {
    add(name, PixelType::f64, values, {std::ssize(values)}, {file_name_of(name)}, units);
  }

  void add_pattern_axes(const std::string& prefix) {
    for (const results::Axis& axis : result_.pattern().axes) {
      add_axis(prefix + axis.name, axis.centres, axis.units);
      if (!axis.edges.empty()) add_axis(prefix + axis.name + "_edges", axis.edges, axis.units);
    }
  }

  void add_counter(const Arrangement& order, const results::Series& counter) {
    add(free_name(order.prefix, counter.name), PixelType::f64, values_at(result_.scan(), counter, order.rows),
        order.shape, order.dimensions, counter.units);
  }

  void add_column(const Arrangement& order, const results::Column& column) {
    const std::string name = result_.name_of(column);
    const std::vector<results::Axis>& axes = result_.pattern().axes;
    std::vector<std::string> dimensions = order.dimensions;
    for (std::size_t axis = 0; axis < column.shape.size(); ++axis) {
      const bool is_shared =
          name.find('/') == std::string::npos || (axis == 0 && result_.has_sectors(column));
      dimensions.push_back(is_shared ? axes.at(axis).name : "peak");
    }
    auto read = [this, &order, &column](Range entries) {
      Bytes bytes;
      result_.read_rows(
          column, std::span(order.rows).subspan(entries.begin, entries.size()), column.type,
          [&](Range, ByteView values) { bytes.insert(bytes.end(), values.begin(), values.end()); });
      return bytes;
    };
    arrays_.push_back({order.prefix + name, column.type, order.shape, column.shape, dimensions,
                       result_.units_of(column), read});
  }

  /// Here the map is a second copy of the rows, so the undivided sums are left out of it.
  void add_map(const std::vector<results::Series>& counters) {
    const results::Scan scan = result_.scan_on_motors();
    add("scan_shape", PixelType::i64, scan.shape, {std::ssize(scan.shape)}, {"scan_axis"});
    mapped_ = {"map/", scan.shape, {}, result_.rows_by_point()};
    add_pattern_axes(mapped_.prefix);
    std::set<std::string> motors;
    for (const results::Axis& axis : scan.axes) {
      if (axis.centres.empty()) {
        mapped_.dimensions.push_back(fmt::format("scan_axis_{}", mapped_.dimensions.size()));
        continue;
      }
      motors.insert(axis.name);
      add_axis(free_name(mapped_.prefix, axis.name), axis.centres, axis.units);
      mapped_.dimensions.push_back(file_name_of(arrays_.back().name));
    }
    for (const char* name : {"I", "I_errors"}) {
      if (const results::Column* column = result_.find(name)) add_column(mapped_, *column);
    }
    for (const results::Column& column : result_.quantities()) add_column(mapped_, column);
    for (const results::Series& counter : counters) {
      if (!motors.contains(counter.name)) add_counter(mapped_, counter);
    }
  }

  const results::Result& result_;
  Arrangement listed_;
  Arrangement mapped_;
  std::vector<Array> arrays_;
};

/// A chunk is whole along the last outer axes, and cut along the one before them: its entries are
/// consecutive.
void write_zarr_array(const std::string& folder, const Array& array) {
  const std::vector<Index>& outer = array.outer_shape;
  std::vector<Index> chunk(outer.size(), 1);
  Index in_chunk = 1;
  Index in_line = 1;  // Entries from one end of the axis that is cut to the other.
  for (std::size_t axis = outer.size(); axis-- > 0 && in_chunk == in_line;) {
    chunk[axis] = std::clamp<Index>(array.entries_in_piece() / in_chunk, 1, outer[axis]);
    in_chunk *= chunk[axis];
    in_line *= outer[axis];
  }
  for (std::size_t slash = 0; (slash = array.name.find('/', slash + 1)) != std::string::npos;)
    io::create_zarr_group(folder + "/" + array.name.substr(0, slash), io::ZarrLayout{}.version);
  io::ZarrWriter writer(folder + "/" + array.name,
                        {outer + array.entry_shape, chunk + array.entry_shape, array.type});
  io::Attributes attributes{{"_ARRAY_DIMENSIONS", array.dimensions}};  // xarray's name for them.
  if (!array.units.empty()) attributes.emplace_back("units", array.units);
  writer.create(attributes);
  Index number = 0;
  for (Index line = 0; line < array.entries(); line += in_line) {
    for (Index first = line; first < line + in_line; first += in_chunk)
      writer.write_chunk(number++, array.read({first, std::min(first + in_chunk, line + in_line)}));
  }
}

}  // namespace

void write_npz(const Export& job) {
  results::StagedOutput output(job.destination(job.request.output));
  const ArrayList list(job);
  std::vector<io::NpzArray> members;
  for (const Array& array : list.arrays()) {
    auto read = [&array](Index offset) {
      const Index first = offset / array.entry_bytes();
      return array.read({first, std::min(array.entries(), first + array.entries_in_piece())});
    };
    members.push_back({array.name, array.type, array.outer_shape + array.entry_shape, read});
  }
  io::write_npz(output.path(), members);
  output.commit();
}

void write_zarr(const Export& job) {
  results::StagedOutput output(job.destination(job.request.output));
  io::create_zarr_group(output.path(), io::ZarrLayout{}.version);
  const ArrayList list(job);
  for (const Array& array : list.arrays()) write_zarr_array(output.path(), array);
  output.commit();
}

}  // namespace ringfold::exports
