// A result as a signal of HyperSpy.
#include <algorithm>

#include "base/file.hpp"
#include "io/export/writers.hpp"
#include "io/formats/hyperspy.hpp"
#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/scan_map.hpp"
#include "io/results/staged.hpp"

namespace ringfold::exports {
namespace {

/// HyperSpy calibrates an axis by an offset and a scale, or takes a list of positions that are in order.
io::SignalAxis signal_axis(const results::Axis& axis, Index size, bool navigate, const std::string& unnamed) {
  if (const std::optional<double> step = results::even_step(axis))
    return {results::axis_name(axis), size, navigate, axis.centres[0], *step, axis.units};
  if (!results::is_monotonic(axis.centres)) return {unnamed, size, navigate};
  return {.name = results::axis_name(axis),
          .size = size,
          .navigate = navigate,
          .units = axis.units,
          .positions = axis.centres};
}

/// The rows of a signal in C order, -1 for a point that has none, and its axes.
struct SignalPlan {
  std::vector<Index> rows;
  std::vector<Index> navigation_shape;
  io::Signal signal;
};

SignalPlan plan_signal(const Export& job) {
  const results::Result& result = job.result;
  const results::Scan scan = result.scan_on_motors();
  SignalPlan plan{job.rows, {std::ssize(job.rows)}, {result.title(), {}}};
  std::vector<io::SignalAxis>& axes = plan.signal.axes;
  if (job.is_whole_scan()) {
    plan.rows = result.rows_by_point();
    plan.navigation_shape = scan.shape;
    for (std::size_t axis = 0; axis < scan.shape.size(); ++axis)
      axes.push_back(signal_axis(scan.axes[axis], scan.shape[axis], true, fmt::format("scan axis {}", axis)));
  } else if (job.rows.size() > 1) {
    axes.push_back(signal_axis(results::frame_axis(job.rows), std::ssize(job.rows), true, "position"));
  }
  for (const results::Axis& axis : result.pattern().axes)
    axes.push_back(signal_axis(axis, std::ssize(axis.centres), false, "bin"));
  return plan;
}

/// They become signal.metadata.Counters.NAME, with `data` and `units`.
void add_counters(hid_t file, const results::Result& result, const SignalPlan& plan) {
  const std::vector<results::Series> counters = result.counters();
  if (counters.empty()) return;
  const h5::Handle group = h5::create_group(file, directory_of(io::signal_array) + "/metadata/Counters");
  for (const results::Series& counter : counters) {
    // HyperSpy reads a dot as a step down its tree, and some names that begin with _ as types.
    std::string name = counter.name.starts_with('_') ? "counter" + counter.name : counter.name;
    std::replace(name.begin(), name.end(), '.', '_');
    while (h5::try_open(group, name).valid()) name += '_';
    const h5::Handle node = h5::create_group(group, name);
    const std::vector<double> values = values_at(result.scan(), counter, plan.rows);
    h5::write_array(node, "data", PixelType::f64, plan.navigation_shape, std::as_bytes(std::span(values)));
    h5::set_string(node, "units", counter.units);
  }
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
  result.read_rows(column, rows, PixelType::f32, [&](Range positions, ByteView values) {
    const auto* first = reinterpret_cast<const float*>(values.data());
    block.assign(first, first + values.size() / sizeof(float));
    for (float& value : block) value *= squared ? value : 1;
    file.write(offset + positions.begin * column.elements() * 4, std::as_bytes(std::span(block)));
  });
}

}  // namespace

void write_hspy(const Export& job) {
  const results::Result& result = job.result;
  const results::Column* errors = result.find("I_errors");
  const SignalPlan plan = plan_signal(job);
  results::StagedOutput output(job.destination(job.request.output));
  Index intensity_offset = 0;
  Index variance_offset = 0;
  h5::create_file(output.path(), [&](hid_t file) {
    io::write_hspy_groups(file, plan.signal);
    if (errors != nullptr) variance_offset = reserve_signal(file, add_variance_groups(file), plan.signal);
    add_counters(file, result, plan);
    intensity_offset = reserve_signal(file, io::signal_array, plan.signal);
  });
  File file(output.path(), File::Mode::update);
  fill_signal(file, intensity_offset, result, result.columns()[0], plan.rows, false);
  if (errors != nullptr) fill_signal(file, variance_offset, result, *errors, plan.rows, true);
  file.close();
  output.commit();
}

}  // namespace ringfold::exports
