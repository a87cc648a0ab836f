#include "io/results/nexus.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <set>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/grid.hpp"
#include "io/results/scan_map.hpp"

namespace ringfold::results {
namespace {

/// Planck's constant times the speed of light, from the SI's exact constants.
constexpr double kev_angstrom = 12.398419843320026;

/// Hands out the names within one group. Motors and counters are named by the user, and may clash.
class Names {
 public:
  Names(std::initializer_list<std::string> taken) : taken_(taken) {}
  bool take(const std::string& name) { return taken_.insert(name).second; }
  std::string take_like(std::string name) {
    std::replace(name.begin(), name.end(), '/', '_');
    if (name.empty() || name == ".") name = "unnamed";
    std::string free = name;
    for (int number = 2; !take(free); ++number) free = fmt::format("{}_{}", name, number);
    return free;
  }

 private:
  std::set<std::string> taken_;
};

std::string date_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  ::gmtime_r(&now, &parts);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S+00:00", &parts);
  return text.data();
}

/// The definition that fits the pattern's axes, if one does.
std::string definition_of(const Pattern& pattern) {
  const std::vector<Axis>& axes = pattern.axes;
  if (axes.back().name != "radial_axis") return {};
  if (axes.size() == 1) return "NXazint1d";
  return axes.size() == 2 && axes[0].name == "azimuthal_axis" ? "NXazint2d" : "";
}

void label(hid_t dataset, const std::string& long_name, const std::string& units) {
  if (!long_name.empty()) h5::set_string(dataset, "long_name", long_name);
  if (!units.empty()) h5::set_string(dataset, "units", units);
}

void write_axis(hid_t group, const std::string& name, const Axis& axis) {
  label(h5::write_numbers(group, name, axis.centres), axis.long_name, axis.units);
  if (axis.edges.empty()) return;
  std::string long_name = axis.long_name;
  if (long_name.ends_with(" bin center")) long_name.erase(long_name.rfind(" bin center"));
  label(h5::write_numbers(group, name + "_edges", axis.edges), long_name + " bin edges", axis.units);
}

/// Gives an NXdata group the pattern's axes, behind `axes` that count frames or scan points.
void describe_data(hid_t group, const Pattern& pattern, std::vector<std::string> axes) {
  for (const Axis& axis : pattern.axes) {
    write_axis(group, axis.name, axis);
    axes.push_back(axis.name);
  }
  h5::set_string(group, "signal", "I");
  h5::set_strings(group, "axes", axes);
  for (Index index = 0; index < std::ssize(axes); ++index) {
    if (axes[index] != ".") h5::set_integer(group, axes[index] + "_indices", index);
  }
  h5::set_string(group, "interpretation", pattern.axes.size() == 1 ? "spectrum" : "image");
}

/// Makes the groups that lead to `path`.
void make_groups(hid_t where, const std::string& path) {
  for (std::size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    if (!h5::try_open(where, path.substr(0, end)).valid())
      h5::create_group(where, path.substr(0, end), "NXcollection");
  }
}

void write_constant(hid_t entry, const Constant& constant) {
  make_groups(entry, constant.path);
  if (constant.shape.empty())
    return label(h5::write_number(entry, constant.path, constant.values.at(0)), "", constant.units);
  const h5::Handle dataset = h5::reserve(entry, constant.path, constant.type, constant.shape);
  h5::write_selection(dataset, h5::rows_of(constant.shape, {0, constant.shape[0]}), PixelType::f64,
                      std::as_bytes(std::span(constant.values)));
  label(dataset, "", constant.units);
}

void write_attribute(hid_t entry, const Attribute& attribute) {
  h5::set_string(h5::open(entry, attribute.path), attribute.name, attribute.text);
  const h5::Handle twin = h5::try_open(
      entry, "map/" + (attribute.path.starts_with("data/") ? file_name_of(attribute.path) : attribute.path));
  if (twin.valid()) h5::set_string(twin, attribute.name, attribute.text);
}

/// Each column comes with the name of its RowField.
void write_map(hid_t entry, const Description& description, const Pattern& pattern,
               std::span<const std::pair<std::string, Column>> columns) {
  const Scan& scan = description.scan;
  std::vector<std::string> taken;
  for (const auto& [name, column] : columns) taken.push_back(name.substr(0, name.find('/')));
  for (const Axis& axis : pattern.axes) taken.insert(taken.end(), {axis.name, axis.name + "_edges"});
  const h5::Handle map = h5::create_group(entry, "map", "NXdata");
  describe_data(map, pattern, write_scan(scan, description.series, map, map, taken));
  h5::set_integer(map, "zigzag", scan.zigzag ? 1 : 0);
  for (const auto& [name, column] : columns) {
    make_groups(map, name);
    label_column(create_twin(scan, description.rows, column, map, name), column.path);
  }
}

void write_row_series(hid_t frames, std::span<const Series> all) {
  Names names{"status", "files", "file", "index"};
  for (const Series& series : all)
    label(h5::write_numbers(frames, names.take_like(series.name), series.values), series.name, series.units);
}

void write_instrument(hid_t entry, const Description& description) {
  const h5::Handle instrument = h5::create_group(entry, "instrument", "NXinstrument");
  h5::write_string(instrument, "name", description.instrument_name);
  const h5::Handle monochromator = h5::create_group(instrument, "monochromator", "NXmonochromator");
  const double angstrom = description.wavelength_m > 0 ? description.wavelength_m * 1e10 : std::nan("");
  label(h5::write_number(monochromator, "wavelength", angstrom), "", "angstrom");
  label(h5::write_number(monochromator, "energy", kev_angstrom / angstrom), "", "keV");
  const h5::Handle source = h5::create_group(instrument, "source", "NXsource");
  h5::write_string(source, "name", "unknown");
  h5::write_string(source, "type", "Synchrotron X-ray Source");
  h5::write_string(source, "probe", "x-ray");
}

void write_reduction(hid_t entry, const Description& description, const NamedTexts& own_parameters) {
  const h5::Handle reduction = h5::create_group(entry, "reduction", "NXprocess");
  h5::write_string(reduction, "program", "ringfold");
  h5::write_string(reduction, "version", std::string(version()));
  h5::write_string(reduction, "date", date_now());
  h5::write_string(reduction, "reference",
                   "The arithmetic of pyFAI: Ashiotis et al., J. Appl. Cryst. 48 (2015) 510-519");
  const h5::Handle input = h5::create_group(reduction, "input", "NXparameters");
  Names names{};
  for (const NamedTexts* parameters : {&description.parameters, &own_parameters}) {
    for (const auto& [name, value] : *parameters) h5::write_string(input, names.take_like(name), value);
  }
}

void write_setup(hid_t entry, const Description& description, const NamedTexts& own_parameters) {
  write_instrument(entry, description);
  write_reduction(entry, description, own_parameters);
  if (!description.monitor.empty())
    h5::write_numbers(h5::create_group(entry, "monitor", "NXmonitor"), "data", description.monitor);
}

/// Fills an NXentry or an NXsubentry.
void write_pattern(hid_t entry, const Description& description, std::size_t index, const Target& target) {
  const Pattern& pattern = description.patterns[index];
  h5::set_string(entry, "default", "data");
  if (const std::string definition = definition_of(pattern); !definition.empty())
    h5::write_string(entry, "definition", definition);
  h5::write_bool(entry, "solid_angle_applied", pattern.solid_angle_applied);
  h5::write_bool(entry, "polarization_applied", pattern.polarization_applied);
  h5::write_bool(entry, "normalization_applied", true);
  h5::write_bool(entry, "monitor_applied", !description.monitor.empty());
  write_setup(entry, description, pattern.parameters);

  const h5::Handle data = h5::create_group(entry, "data", "NXdata");
  describe_data(data, pattern, {"."});
  h5::write_number(entry, "reduction/empty_bin_value", pattern.empty);
  std::vector<std::pair<std::string, Column>> columns;
  for (std::size_t field = 0; field < description.layout.columns.size(); ++field) {
    if (description.layout.columns[field].output != static_cast<Index>(index)) continue;
    const auto& [name, column] =
        columns.emplace_back(description.layout.columns[field].name, target.columns[field]);
    make_groups(entry, name);
    const std::vector<Index> shape = column.shape_with(target.rows);
    label_column(target.mode == WriteMode::virtual_dataset
                     ? h5::VirtualDataset(column.type, shape, std::nan("")).create(data, column.path)
                     : h5::reserve(data, column.path, column.type, shape),
                 column.path);
  }
  if (!description.scan.shape.empty()) write_map(entry, description, pattern, columns);
  for (const Constant& constant : pattern.constants) write_constant(entry, constant);
  for (const Attribute& attribute : pattern.attributes) write_attribute(entry, attribute);
}

/// Writes one value for each row, a block at a time, so that memory does not grow with the rows.
template <class T, class Value>
h5::Handle write_per_row(hid_t group, const std::string& name, PixelType type, const Description& description,
                         Value value) {
  const std::array shape{description.rows};
  h5::Handle dataset = h5::reserve(group, name, type, shape);
  std::vector<T> block;
  Index row = 0;
  for (const Origin& origin : description.origins) {
    for (Index step = 0; step < origin.rows; ++step) {
      block.push_back(value(origin, step));
      if (++row < description.rows && block.size() < 65536) continue;
      h5::write_selection(dataset, h5::rows_of(shape, {row - std::ssize(block), row}), type,
                          std::as_bytes(std::span(block)));
      block.clear();
    }
  }
  return dataset;
}

void write_frames(hid_t entry, const Description& description) {
  const h5::Handle frames = h5::create_group(entry, "frames", "NXcollection");
  label_status(write_per_row<RowStatus>(frames, "status", PixelType::u8, description,
                                        [](const Origin&, Index) { return RowStatus::pending; }));
  h5::write_strings(frames, "files", description.files);
  label(write_per_row<std::int32_t>(frames, "file", PixelType::i32, description,
                                    [](const Origin& origin, Index) { return origin.file; }),
        "position in files of the row's source", "");
  label(write_per_row<Index>(
            frames, "index", PixelType::i64, description,
            [](const Origin& origin, Index step) { return origin.first + step * origin.step; }),
        "number of the row's frame within its source", "");
  write_row_series(frames, description.series);
}

void check_pattern_names(const std::vector<Pattern>& patterns) {
  Names names{"data",
              "map",
              "frames",
              "instrument",
              "monitor",
              "reduction",
              "ringfold",
              "definition",
              ".",
              "solid_angle_applied",
              "polarization_applied",
              "normalization_applied",
              "monitor_applied"};
  for (const Pattern& pattern : patterns) {
    if (pattern.name.find('/') != std::string::npos || !names.take(pattern.name)) {
      throw Refused("an output cannot be named {}: that name is taken, or holds a slash; choose another",
                    in_quotes(pattern.name));
    }
  }
}

}  // namespace

void check_description(const Description& description) {
  check_pattern_names(description.patterns);
  if (description.rows < 1) throw Refused("there are no frames to integrate; check the inputs and --frames");
  auto expect_one_a_row = [&](Index count, const std::string& what) {
    if (count != description.rows)
      throw Refused("{} has {} values for {} rows", what, count, description.rows);
  };
  Index covered = 0;
  for (const Origin& origin : description.origins) covered += origin.rows;
  expect_one_a_row(covered, "the list of sources");
  if (!description.monitor.empty()) expect_one_a_row(std::ssize(description.monitor), "the monitor");
  for (const Series& series : description.series) expect_one_a_row(std::ssize(series.values), series.name);
  const Scan& scan = description.scan;
  if (scan.axes.size() > scan.shape.size()) throw Failed("the scan has more axes than dimensions");
  const Index points = limits::product(scan.shape, limits::frames, "the scan's points");
  if (!scan.shape.empty() && scan.cells.empty() && points < description.rows)
    throw Refused("the scan has {} points for {} rows; check --scan-shape", points, description.rows);
}

std::vector<Column> columns_of(const Description& description) {
  std::vector<Column> columns;
  for (const RowField& field : description.layout.columns) {
    const std::string& name = description.patterns.at(field.output).name;
    columns.push_back({fmt::format("/entry/{}{}{}", name, name.empty() ? "" : "/", path_of_field(field.name)),
                       field.type, field.shape, field.offset});
  }
  if (!description.record.stamps.empty()) columns.push_back({content_path, PixelType::u64, {}});
  return columns;
}

void lay_out_result(const std::string& path, const Description& description, StoredRun& run) {
  h5::create_file(path, [&](hid_t file) {
    h5::set_string(file, "NX_class", "NXroot");
    h5::set_string(file, "default", "entry");
    h5::set_string(file, "creator", "ringfold");
    const h5::Handle entry = h5::create_group(file, "entry", "NXentry");
    const std::vector<Pattern>& patterns = description.patterns;
    if (std::none_of(patterns.begin(), patterns.end(), [](const Pattern& one) { return one.name.empty(); })) {
      h5::set_string(entry, "default", patterns.at(0).name);
      write_setup(entry, description, {});
    }
    for (std::size_t index = 0; index < patterns.size(); ++index) {
      if (patterns[index].name.empty()) {
        write_pattern(entry, description, index, run.target);
      } else {
        write_pattern(h5::create_group(entry, patterns[index].name, "NXsubentry"), description, index,
                      run.target);
      }
    }
    write_frames(entry, description);
    write_stored_run(entry, run, description.record.stamps);
    find_offsets(file, run.target);
  });
}

std::vector<std::string> write_scan(const Scan& scan, std::span<const Series> series, hid_t axes_group,
                                    hid_t series_group, const std::vector<std::string>& taken) {
  Names names{};
  for (const std::string& name : taken + write_cells(scan, axes_group)) names.take(name);
  std::vector<std::string> axes(scan.shape.size(), ".");
  for (std::size_t index = 0; index < scan.axes.size(); ++index) {
    if (!scan.axes[index].centres.empty())
      write_axis(axes_group, axes[index] = names.take_like(scan.axes[index].name), scan.axes[index]);
  }
  for (const Series& one : series) {
    const std::vector<double> values = in_scan_order(scan, one.values);
    label(h5::write_array(series_group, names.take_like(one.name), PixelType::f64, scan.shape,
                          std::as_bytes(std::span(values))),
          one.name, one.units);
  }
  return axes;
}

void write_row_table(hid_t file, std::span<const RowStatus> statuses, std::span<const Series> series) {
  const h5::Handle frames = h5::create_group(file, "/entry/frames", "NXcollection");
  label_status(h5::write_array(frames, "status", PixelType::u8, std::array{std::ssize(statuses)},
                               std::as_bytes(statuses)));
  write_row_series(frames, series);
}

void label_column(hid_t dataset, const std::string& path) {
  const std::string name = file_name_of(path);
  if (name == "I") label(dataset, "intensity", "arbitrary units");
  if (name == "I_errors") label(dataset, "estimated intensity error", "arbitrary units");
}

void label_status(hid_t dataset) {
  h5::set_string(dataset, "meaning",
                 "0 good, 1 corrupt frame, 2 missing frame, 3 read error, 4 bad monitor, 255 not integrated");
}

}  // namespace ringfold::results
