#include "job/integrate/description.hpp"

#include <algorithm>
#include <numeric>

#include "base/checksum.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "compute/kernel/engine.hpp"

namespace ringfold::job {
namespace {

/// A series of 100,000 images is recorded as this many files by name, and one checksum of the rest.
constexpr std::size_t named_files = 1000;

std::string checksum_text(std::uint64_t sum) { return fmt::format("checksum {:x}", sum); }

std::string values_text(const std::vector<double>& values) {
  return checksum_text(checksum(std::as_bytes(std::span(values))));
}

std::string shape_text(const std::vector<Index>& shape) {
  std::vector<std::string> extents(shape.size());
  std::transform(shape.begin(), shape.end(), extents.begin(), [](Index n) { return std::to_string(n); });
  return join(extents, ",");
}

/// Adds up the values of each row's frames, given by their places in the selection.
template <class ValueAt>
std::vector<double> row_sums(const Inputs& inputs, ValueAt value_at) {
  std::vector<double> sums(inputs.rows());
  for (Index place = 0; place < inputs.frames_per_detector(); ++place) {
    sums[place / inputs.frames_per_row] += value_at(place);
  }
  return sums;
}

results::Series row_means(const Inputs& inputs, const io::Series& series) {
  const auto& shape = inputs.first().stack.info().metadata.scan_shape;
  const bool along_axis = series.axis >= 0;
  const Index stride = along_axis ? std::accumulate(shape.begin() + series.axis + 1, shape.end(), Index{1},
                                                    std::multiplies<>())
                                  : 1;
  auto means = row_sums(inputs, [&](Index place) {
    const Index frame = inputs.first().selected()[place];
    return series.values.at(along_axis ? frame / stride % shape[series.axis] : frame);
  });
  for (Index row = 0; row < inputs.rows(); ++row) {
    means[row] /= static_cast<double>(inputs.places_of({row, row + 1}).size());
  }
  return {series.name, series.units, std::move(means)};
}

std::vector<Index> parse_scan_shape(const std::string& text, Index rows, Notices& notices) {
  std::vector<Index> shape;
  for (const std::string& piece : split(text, ',')) shape.push_back(to_integer(piece).value_or(0));
  if (shape.size() < 2 || std::ssize(shape) > limits::axes - 2 ||
      *std::min_element(shape.begin(), shape.end()) < 1) {
    throw Refused("--scan-shape is {}; give the lines and the points in a line, as in 20,30",
                  in_quotes(text));
  }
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
  return shape;
}

/// The input's own shape holds only where each of its frames makes one row, in order.
bool keeps_scan_of_input(const Inputs& inputs) {
  const io::StackInfo& info = inputs.first().stack.info();
  return info.selected.is_all_of(info.frames) && inputs.rows() == info.frames;
}

void add_scan(results::Description& result, const Arguments& arguments, const Inputs& inputs,
              Notices& notices) {
  const io::Metadata& metadata = inputs.first().stack.info().metadata;
  results::Scan& scan = result.scan;
  if (const auto text = arguments.last("scan-shape")) {
    scan.shape = parse_scan_shape(*text, inputs.rows(), notices);
  } else if (keeps_scan_of_input(inputs)) {
    scan.shape = metadata.scan_shape;
  } else if (!metadata.scan_shape.empty()) {
    notices.emplace_back(
        "no map is written, since the rows are not the scan's points; --scan-shape makes one");
  }
  const bool axes_hold = keeps_scan_of_input(inputs) && scan.shape == metadata.scan_shape;
  scan.zigzag = arguments.has("zigzag") || (axes_hold && metadata.zigzag);
  if (scan.zigzag && scan.shape.empty()) throw Refused("--zigzag needs a scan; give its --scan-shape");

  for (const io::Series& motor : metadata.motors) {
    if (motor.axis >= 0 && axes_hold) {
      scan.axes.resize(scan.shape.size());
      scan.axes[motor.axis] = {motor.name, motor.name, motor.units, motor.values, {}};
    } else {
      result.series.push_back(row_means(inputs, motor));
    }
  }
}

void add_copies(results::Description& result, const Arguments& arguments, const Inputs& inputs,
                Notices& notices) {
  for (const std::string& spec : arguments.all("copy")) {
    results::Series copy = row_means(inputs, inputs.first().stack.read_values(spec, notices));
    const std::string values = values_text(copy.values);
    result.identity.emplace_back("--copy " + copy.name, values);
    const auto is_there = [&](const results::Series& other) {
      return other.name == copy.name && values_text(other.values) == values;
    };
    if (std::none_of(result.series.begin(), result.series.end(), is_there))
      result.series.push_back(std::move(copy));
  }
}

std::vector<results::Origin> origins_of(const Inputs& inputs) {
  std::vector<results::Origin> runs;
  for (Index row = 0; row < inputs.rows(); ++row) {
    const io::Origin origin =
        inputs.first().stack.origin(inputs.first().selected()[row * inputs.frames_per_row]);
    if (!runs.empty() && runs.back().file == origin.file) {
      results::Origin& run = runs.back();
      if (run.rows == 1) run.step = origin.index - run.first;
      if (origin.index == run.first + run.rows * run.step) {
        ++run.rows;
        continue;
      }
    }
    runs.push_back({origin.file, origin.index, 1, 1});
  }
  return runs;
}

void add_files(results::Description& result, const Arguments& arguments, const Inputs& inputs) {
  std::uint64_t rest = 0;
  for (const DetectorInput& detector : inputs.detectors) {
    for (const io::SourceFile& file : detector.stack.files()) {
      result.files.push_back(file.path);
      const auto text =
          file.size < 0 ? file.path + ", absent"
                        : fmt::format("{}, {} bytes, modified at {}", file.path, file.size, file.modified_ns);
      if (result.files.size() <= named_files) {
        result.identity.emplace_back(fmt::format("input file {}", result.files.size()), text);
      } else {
        rest = checksum(std::as_bytes(std::span(text)), rest);
      }
    }
  }
  if (result.files.size() > named_files) {
    result.identity.emplace_back(fmt::format("input files after number {}", named_files),
                                 checksum_text(rest));
  }
  for (const char* option : {"monitor", "copy"}) {
    for (const std::string& spec : arguments.all(option)) {
      if (!spec.starts_with("::")) result.other_inputs.push_back(spec.substr(0, spec.rfind("::")));
    }
  }
}

/// Which frames of the files go into which row, and with what weight.
void identify_frames(results::NamedTexts& identity, const Arguments& arguments, const Inputs& inputs) {
  std::vector<std::string> datasets;
  for (const std::string& input : arguments.positional) {
    if (const auto mark = input.rfind("::"); mark != std::string::npos)
      datasets.push_back(input.substr(mark));
  }
  if (!datasets.empty()) identity.emplace_back("input datasets", join(datasets, " "));
  for (const char* option : {"raw", "channel"}) {
    if (const auto value = arguments.last(option)) identity.emplace_back(fmt::format("--{}", option), *value);
  }
  for (std::size_t number = 0; number < inputs.detectors.size(); ++number) {
    const DetectorInput& detector = inputs.detectors[number];
    const auto whose = number == 0 ? "" : fmt::format(" of input {}", number + 1);
    for (const auto& slice : detector.selected().runs())
      identity.emplace_back("--frames" + whose,
                            fmt::format("{} from {} in steps of {}", slice.count, slice.first, slice.step));
    if (!detector.monitor.empty()) identity.emplace_back("--monitor" + whose, values_text(detector.monitor));
  }
  if (inputs.frames_per_row > 1) identity.emplace_back("--sum-frames", std::to_string(inputs.frames_per_row));
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=.,:/@%").find(static_cast<char>(c)) != std::string::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) return word;
  return fmt::format("'{}'", join(split(word, '\''), "'\\''"));
}

std::string command_text(const Arguments& arguments) {
  std::string text = "ringfold integrate";
  for (const std::string& input : arguments.positional) text += fmt::format(" {}", shell_word(input));
  for (const auto& [name, value] : arguments.options) {
    text += fmt::format(" --{}{}", name, value.empty() ? "" : fmt::format("={}", shell_word(value)));
  }
  return text;
}

}  // namespace

results::Description describe_result(const Arguments& arguments, const Inputs& inputs,
                                     const config::Recipe& recipe, Notices& notices) {
  results::Description result;
  result.rows = inputs.rows();
  result.layout = kernel::row_layout(recipe.rules);
  for (std::size_t output = 0; output < recipe.rules.size(); ++output) {
    const matrix::OutputPlan& plan = recipe.plan.outputs[output];
    result.patterns.push_back(
        {recipe.names[output], {}, plan.solid_angle, plan.polarization.has_value(), {}});
    result.patterns.back().empty = recipe.rules[output].empty;
  }
  result.identity = recipe.fingerprint;
  result.other_inputs = recipe.files;
  result.parameters = {{"config", recipe.config}, {"command", command_text(arguments)}};
  result.wavelength_m = recipe.plan.detectors.front().geometry.wavelength_m;
  result.origins = origins_of(inputs);
  if (const auto& monitor = inputs.first().monitor; !monitor.empty()) {
    result.monitor = row_sums(inputs, [&](Index place) { return monitor[place]; });
  }
  add_files(result, arguments, inputs);
  identify_frames(result.identity, arguments, inputs);
  add_scan(result, arguments, inputs, notices);
  if (!result.scan.shape.empty()) result.identity.emplace_back("--scan-shape", shape_text(result.scan.shape));
  if (result.scan.zigzag) result.identity.emplace_back("--zigzag", "yes");
  add_copies(result, arguments, inputs, notices);
  return result;
}

void add_axes(results::Description& description, const std::vector<std::vector<matrix::Axis>>& axes) {
  for (std::size_t output = 0; output < axes.size(); ++output) {
    for (const matrix::Axis& axis : axes[output]) {
      const bool last = &axis == &axes[output].back();
      const bool azimuth = !last && axis.long_name == "chi";
      description.patterns[output].axes.push_back({last ? "radial_axis" : "azimuthal_axis",
                                                   azimuth ? "azimuthal bin center" : axis.long_name,
                                                   axis.symbol, axis.centres, axis.edges});
    }
  }
}

}  // namespace ringfold::job
