#include <algorithm>
#include <cmath>

#include "base/file.hpp"
#include "io/export/exports.hpp"
#include "io/formats/hyperspy.hpp"
#include "io/formats/npy/npz_writer.hpp"
#include "io/formats/zarr/writer.hpp"
#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/staged.hpp"

namespace ringfold::exports {
namespace {

/// An axis, or another one-dimensional array that is held whole.
struct SmallArray {
  std::string name;
  std::string dimension;
  PixelType type;
  Bytes values;
  std::string units{};

  std::vector<Index> shape() const { return {std::ssize(values) / size_of(type)}; }
};

template <class Values>
Bytes bytes_of(const Values& values) {
  const ByteView bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

std::vector<SmallArray> small_arrays(const Request& request) {
  std::vector<results::RowStatus> status;
  status.reserve(request.rows.size());
  for (const Index row : request.rows) status.push_back(request.result.status(row));
  std::vector<SmallArray> arrays{{"frame", "frame", PixelType::i64, bytes_of(request.rows)},
                                 {"status", "frame", PixelType::u8, bytes_of(status)}};
  for (const results::Axis& axis : request.result.pattern().axes) {
    arrays.push_back({axis.name, axis.name, PixelType::f64, bytes_of(axis.centres), axis.units});
    const std::string edges = axis.name + "_edges";
    if (!axis.edges.empty())
      arrays.push_back({edges, edges, PixelType::f64, bytes_of(axis.edges), axis.units});
  }
  return arrays;
}

Index rows_in_chunk(const results::Column& column, Index rows) {
  return std::clamp<Index>((Index{4} << 20) / column.bytes(), 1, rows);
}

Bytes read_chunk(const Request& request, const results::Column& column, Index first) {
  const std::span<const Index> rest = request.rows.subspan(first);
  Bytes chunk;
  request.result.read_rows(
      column, rest.first(rows_in_chunk(column, std::ssize(rest))), column.type,
      [&](Range, ByteView values) { chunk.insert(chunk.end(), values.begin(), values.end()); });
  return chunk;
}

void write_zarr_column(const Request& request, const results::Column& column, const std::string& folder) {
  const Index rows = std::ssize(request.rows);
  const Index chunk_rows = rows_in_chunk(column, rows);
  std::vector<std::string> dimensions{"frame"};
  for (const results::Axis& axis : request.result.pattern().axes) dimensions.push_back(axis.name);
  io::ZarrWriter writer(fmt::format("{}/{}", folder, file_name_of(column.path)),
                        {column.shape_with(rows), column.shape_with(chunk_rows), column.type});
  writer.create({{"_ARRAY_DIMENSIONS", dimensions}});  // xarray's name for them.
  for (Index first = 0; first < rows; first += chunk_rows)
    writer.write_chunk(first / chunk_rows, read_chunk(request, column, first));
}

/// HyperSpy calibrates an axis by an offset and a scale; positions that are uneven keep their numbers.
io::SignalAxis signal_axis(const results::Axis& axis, Index size, bool navigate, const std::string& unnamed) {
  const std::optional<double> step = results::even_step(axis);
  if (!step) return {unnamed, size, navigate};
  return {results::axis_name(axis), size, navigate, axis.centres[0], *step, axis.units};
}

/// The rows of a signal in C order, -1 for a point that has none, and its axes.
struct SignalPlan {
  std::vector<Index> rows;
  io::Signal signal;
};

SignalPlan plan_signal(const Request& request) {
  const results::Result& result = request.result;
  const results::Scan& scan = result.scan();
  const std::span<const Index> rows = request.rows;
  SignalPlan plan{{rows.begin(), rows.end()}, {result.title(), {}}};
  std::vector<io::SignalAxis>& axes = plan.signal.axes;
  if (!scan.shape.empty() && std::ssize(rows) == result.rows() && rows.front() == 0) {
    plan.rows = result.rows_by_point();
    for (std::size_t axis = 0; axis < scan.shape.size(); ++axis)
      axes.push_back(signal_axis(scan.axes[axis], scan.shape[axis], true, fmt::format("scan axis {}", axis)));
  } else if (rows.size() > 1) {
    axes.push_back({"frame", std::ssize(rows), true, static_cast<double>(rows[0]),
                    static_cast<double>(rows[1] - rows[0])});
  }
  for (const results::Axis& axis : result.pattern().axes)
    axes.push_back(signal_axis(axis, std::ssize(axis.centres), false, "bin"));
  return plan;
}

/// Lays a signal's array out, and returns its place in the file.
Index reserve_signal(hid_t file, const std::string& path, const io::Signal& signal) {
  std::vector<Index> shape;
  shape.reserve(signal.axes.size());
  for (const io::SignalAxis& axis : signal.axes) shape.push_back(axis.size);
  return h5::offset_of(h5::reserve(file, path, PixelType::f32, shape));
}

/// HyperSpy keeps the variance as a signal of its own, within the metadata.
std::string add_variance_groups(hid_t file) {
  const std::string signal = directory_of(io::signal_array);
  h5::check(H5Ocopy(file, signal.c_str(), file, "variance", H5P_DEFAULT, H5P_DEFAULT),
            "cannot add the variance");
  std::string path = signal;
  for (const char* name : {"/metadata", "/Signal", "/Noise_properties"}) {
    path += name;
    if (!h5::try_open(file, path).valid()) h5::create_group(file, path);
  }
  path += "/_sig_variance";
  h5::link(h5::open(file, "variance"), file, path);
  h5::unlink(file, "variance");
  return path + "/data";
}

void fill_signal(File& file, Index offset, const results::Result& result, const results::Column& column,
                 std::span<const Index> rows, bool squared) {
  std::vector<float> block;
  while (!rows.empty()) {
    const Index count = std::find(rows.begin(), rows.end(), -1) - rows.begin();
    if (count == 0) {
      block.assign(column.elements(), NAN);
      file.write(offset, std::as_bytes(std::span(block)));
    }
    result.read_rows(column, rows.first(count), PixelType::f32, [&](Range positions, ByteView values) {
      const auto* first = reinterpret_cast<const float*>(values.data());
      block.assign(first, first + values.size() / sizeof(float));
      for (float& value : block) value *= squared ? value : 1;
      file.write(offset + positions.begin * column.elements() * 4, std::as_bytes(std::span(block)));
    });
    offset += std::max<Index>(count, 1) * column.elements() * 4;
    rows = rows.subspan(std::max<Index>(count, 1));
  }
}

}  // namespace

void write_npz(const Request& request) {
  results::StagedOutput output({request.path, request.overwrite, {request.result.path()}});
  std::vector<io::NpzArray> arrays;
  for (const results::Column& column : request.result.columns()) {
    arrays.push_back({file_name_of(column.path), column.type, column.shape_with(std::ssize(request.rows)),
                      [&](Index first) { return read_chunk(request, column, first); }});
  }
  for (const SmallArray& array : small_arrays(request))
    arrays.push_back({array.name, array.type, array.shape(), [array](Index) { return array.values; }});
  io::write_npz(output.path(), arrays);
  output.commit();
}

void write_zarr(const Request& request) {
  results::StagedOutput output({request.path, request.overwrite, {request.result.path()}});
  io::create_zarr_group(output.path(), io::ZarrLayout{}.version);
  for (const results::Column& column : request.result.columns())
    write_zarr_column(request, column, output.path());
  for (const SmallArray& array : small_arrays(request)) {
    io::ZarrWriter writer(fmt::format("{}/{}", output.path(), array.name),
                          {array.shape(), array.shape(), array.type});
    io::Attributes attributes{{"_ARRAY_DIMENSIONS", std::vector{array.dimension}}};
    if (!array.units.empty()) attributes.emplace_back("units", array.units);
    writer.create(attributes);
    writer.write_chunk(0, array.values);
  }
  output.commit();
}

void write_hspy(const Request& request) {
  const results::Result& result = request.result;
  const results::Column* errors = result.find("I_errors");
  const SignalPlan plan = plan_signal(request);
  results::StagedOutput output({request.path, request.overwrite, {result.path()}});
  Index intensity_offset = 0;
  Index variance_offset = 0;
  h5::create_file(output.path(), [&](hid_t file) {
    io::write_hspy_groups(file, plan.signal);
    if (errors != nullptr) variance_offset = reserve_signal(file, add_variance_groups(file), plan.signal);
    intensity_offset = reserve_signal(file, io::signal_array, plan.signal);
  });
  File file(output.path(), File::Mode::update);
  fill_signal(file, intensity_offset, result, result.columns()[0], plan.rows, false);
  if (errors != nullptr) fill_signal(file, variance_offset, result, *errors, plan.rows, true);
  file.close();
  output.commit();
}

}  // namespace ringfold::exports
