#include "compute/geometry/mount.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/limits.hpp"

namespace ringfold::geometry {
namespace {

constexpr double max_pixel_m = 0.5;
constexpr Index max_binning = 16384;

/// One axis of a grid.
struct Sampling {
  Index binning = 1;
  double pixel_m = 0;
};

/// A pixel size that is a multiple of the model's means binning, and a `binning` key then rescales it.
Sampling sampling_of(const Model& model, double native_m, std::optional<double> stated_m,
                     std::optional<Index> binning) {
  const auto listed = [&model](Index factor, double otherwise) {
    const auto size = model.binned_pixel_m.find(factor);
    return size != model.binned_pixel_m.end() ? size->second : otherwise;
  };
  Sampling sampling{model.usual_binning, listed(model.usual_binning, native_m * model.usual_binning)};
  if (stated_m) {
    const double ratio = native_m > 0 ? std::round(*stated_m / native_m) : 1;
    sampling = {static_cast<Index>(std::clamp<double>(ratio, 1, limits::frame_pixels)), *stated_m};
  }
  if (!binning || *binning == sampling.binning) return sampling;
  return {*binning, listed(*binning, sampling.pixel_m * (static_cast<double>(*binning) / sampling.binning))};
}

[[noreturn]] void refuse_shape(const Calibration& calibration, FrameShape expected, FrameShape frames) {
  const Index factor = expected.rows / frames.rows;
  const bool looks_binned = factor > 1 && expected.columns / frames.columns == factor;
  const bool transposed = expected == FrameShape{frames.columns, frames.rows};
  throw Refused(
      "{}: its detector, {}, has {} pixels but the frames have {}{}; use the calibration that was made for "
      "these frames{}",
      calibration.file, calibration.detector.name, expected.text(), frames.text(),
      transposed ? ", which is that transposed" : "",
      looks_binned ? ", or add \"binning\" to Detector_config if they are binned" : "");
}

/// Which binned rows, or columns, hold a part of a gap or of a masked line.
std::vector<std::uint8_t> masked_lines(Index lines, Index binning, Index module, Index gap,
                                       const std::vector<Index>& in_module) {
  std::vector<std::uint8_t> masked(lines);
  for (Index line = 0; line < lines * binning; ++line) {
    const Index place = line % (module + gap);
    if (place >= module || std::count(in_module.begin(), in_module.end(), place) > 0)
      masked[line / binning] = 1;
  }
  return masked;
}

void mask_gaps(const Model& model, FrameShape module, FrameShape binning, Mounted& mounted) {
  const FrameShape shape = mounted.detector.shape;
  const auto rows = masked_lines(shape.rows, binning.rows, module.rows, model.gap.rows, {});
  const auto columns = masked_lines(shape.columns, binning.columns, module.columns, model.gap.columns,
                                    model.masked_module_columns);
  mounted.mask.reserve(shape.pixels());
  for (const std::uint8_t in_gap : rows) {
    if (in_gap != 0) {
      mounted.mask.insert(mounted.mask.end(), shape.columns, 1);
    } else {
      mounted.mask.insert(mounted.mask.end(), columns.begin(), columns.end());
    }
  }
}

void mask_outside_disc(Mounted& mounted) {
  const FrameShape shape = mounted.detector.shape;
  const Index radius = shape.rows / 2;
  const Index middle = shape.columns / 2;
  mounted.mask.resize(shape.pixels());
  for (Index row = 0; row < shape.rows; ++row) {
    const double down = row + 0.5 - radius;
    for (Index column = 0; column < shape.columns; ++column) {
      const double across = column + 0.5 - middle;
      if (down * down + across * across > radius * radius) mounted.mask[row * shape.columns + column] = 1;
    }
  }
}

/// Masks the pixels whose centre the spline moves out of the frame.
void mask_outside_spline(const Spline& spline, Mounted& mounted) {
  const FrameShape shape = mounted.detector.shape;
  mounted.mask.resize(shape.pixels());
  const int orientation = mounted.detector.orientation;
  std::vector<double> shift1(shape.columns);
  std::vector<double> shift2(shape.columns);
  for (Index row = 0; row < shape.rows; ++row) {
    spline.shift1.along_row(row + 0.5, 0.5, shift1);
    spline.shift2.along_row(row + 0.5, 0.5, shift2);
    for (Index column = 0; column < shape.columns; ++column) {
      const double down = row + 0.5 + shift1[column];
      const double across = column + 0.5 + shift2[column];
      if (down < 0 || down > shape.rows || across < 0 || across > shape.columns) {
        const Index frame_row = reverses_axis1(orientation) ? shape.rows - 1 - row : row;
        const Index frame_column = reverses_axis2(orientation) ? shape.columns - 1 - column : column;
        mounted.mask[frame_row * shape.columns + frame_column] = 1;
      }
    }
  }
}

/// These set the detector's pixel sizes and shape, and return its binning.
FrameShape fit_spline(const DetectorConfig& config, const Spline& spline, Detector& detector) {
  const FrameShape binning = config.binning.value_or(FrameShape{1, 1});
  detector.spline = binned(spline, binning);
  detector.shape = detector.spline->shape;
  detector.pixel1_m = detector.spline->pixel1_m;
  detector.pixel2_m = detector.spline->pixel2_m;
  return binning;
}

FrameShape fit_plate(const DetectorConfig& config, double pixel_m, FrameShape frames, Detector& detector) {
  detector.shape = frames;
  detector.pixel1_m = config.pixel1_m.value_or(pixel_m);
  detector.pixel2_m = config.pixel2_m.value_or(pixel_m);
  return {1, 1};
}

FrameShape fit_grid(const Model& model, const DetectorConfig& config, FrameShape frames, Detector& detector) {
  const auto& factors = config.binning;
  const Sampling down = sampling_of(model, model.pixel1_m, config.pixel1_m,
                                    factors ? std::optional(factors->rows) : std::nullopt);
  const Sampling across = sampling_of(model, model.pixel2_m, config.pixel2_m,
                                      factors ? std::optional(factors->columns) : std::nullopt);
  const auto full = config.max_shape ? config.max_shape : model.shape;
  detector.shape = full ? FrameShape{full->rows / down.binning, full->columns / across.binning} : frames;
  detector.pixel1_m = down.pixel_m;
  detector.pixel2_m = across.pixel_m;
  return {down.binning, across.binning};
}

/// The binning that gives a named model the frames' shape. A generic detector's frames may as well be
/// cropped.
std::optional<FrameShape> infer_binning(const Model& model, const DetectorConfig& config, FrameShape frames) {
  if (!model.shape || model.uneven || !model.plate_pixel_m.empty() || config.binning) return std::nullopt;
  const FrameShape full = config.max_shape.value_or(*model.shape);
  const auto fits = [&](Index lines, Index binned_lines) {
    const Index factor = lines / binned_lines;
    // A factor that the maker lists may leave some lines over.
    return factor > 0 && lines / factor == binned_lines &&
           (lines % factor == 0 || model.binned_pixel_m.contains(factor));
  };
  if (!fits(full.rows, frames.rows) || !fits(full.columns, frames.columns)) return std::nullopt;
  return FrameShape{full.rows / frames.rows, full.columns / frames.columns};
}

/// Where each row or column begins and ends, in metres, in the order of the frame.
std::vector<std::pair<float, float>> line_edges(const UnevenLines& lines, Index count, double pixel_m,
                                                bool reversed) {
  const auto listed = [](const std::map<Index, double>& lengths, Index line, double otherwise) {
    const auto found = lengths.find(line);
    return found != lengths.end() ? found->second : otherwise;
  };
  std::vector<std::pair<float, float>> edges(count);
  double end = 0;
  for (Index line = 0; line < count; ++line) {
    const double begin = end + listed(lines.gap_before_m, line, 0);
    end = begin + listed(lines.size_m, line, pixel_m);
    edges[line] = {static_cast<float>(begin), static_cast<float>(end)};
  }
  if (!reversed) return edges;
  for (auto& [from, to] : edges)
    std::tie(from, to) = std::pair(static_cast<float>(end - from), static_cast<float>(end - to));
  return edges;
}

void lay_out_uneven_pixels(const Model& model, const std::array<UnevenLines, 2>& uneven,
                           const Calibration& calibration, Mounted& mounted) {
  Detector& detector = mounted.detector;
  const FrameShape shape = detector.shape;
  const auto is_like = [](double a, double b) { return std::abs(a - b) <= 1e-6 * b; };
  if (shape != model.shape || !is_like(detector.pixel1_m, model.pixel1_m) ||
      !is_like(detector.pixel2_m, model.pixel2_m) || calibration.detector.module_size || detector.spline) {
    throw Refused("{}: the pixels of {} are uneven, and are known only unbinned and in their own sizes{}",
                  calibration.file, model.names[0], nexus_export_advice);
  }
  const auto rows = line_edges(uneven[0], shape.rows, model.pixel1_m, reverses_axis1(detector.orientation));
  const auto columns =
      line_edges(uneven[1], shape.columns, model.pixel2_m, reverses_axis2(detector.orientation));
  detector.corners.reserve(shape.pixels() * 12);
  for (const auto& [top, bottom] : rows) {
    for (const auto& [left, right] : columns)
      detector.corners.insert(detector.corners.end(),
                              {0, top, left, 0, bottom, left, 0, bottom, right, 0, top, right});
  }
  if (uneven[0].masked.empty() && uneven[1].masked.empty()) return;
  mounted.mask.resize(shape.pixels());
  for (const Index row : uneven[0].masked) {
    if (row < shape.rows) std::fill_n(mounted.mask.begin() + row * shape.columns, shape.columns, 1);
  }
  for (const Index column : uneven[1].masked) {
    for (Index row = 0; column < shape.columns && row < shape.rows; ++row)
      mounted.mask[row * shape.columns + column] = 1;
  }
}

}  // namespace

Mounted mount(const Model& model, const Calibration& calibration, const std::optional<Spline>& spline,
              FrameShape frames) {
  const DetectorConfig& config = calibration.detector;
  if (!model.uniform)
    throw Refused("{}: the pixels of {} are not on a uniform grid{}", calibration.file, model.names[0],
                  nexus_export_advice);
  Mounted mounted;
  Detector& detector = mounted.detector;
  detector.orientation = config.orientation.value_or(detector.orientation);
  const auto plate = model.plate_pixel_m.find(frames.rows);
  const bool is_plate =
      plate != model.plate_pixel_m.end() && frames.rows == frames.columns && !config.binning;
  FrameShape binning = spline     ? fit_spline(config, *spline, detector)
                       : is_plate ? fit_plate(config, plate->second, frames, detector)
                                  : fit_grid(model, config, frames, detector);
  if (!spline && detector.shape != frames) mounted.inferred_binning = infer_binning(model, config, frames);
  if (mounted.inferred_binning) {
    DetectorConfig binned_config = config;
    binned_config.binning = mounted.inferred_binning;
    binning = fit_grid(model, binned_config, frames, detector);
  }
  if (detector.pixel1_m == 0 || detector.pixel2_m == 0) {
    throw Refused(
        "{}: the pixel size is missing; name a detector model, or give pixel1 and pixel2 in Detector_config "
        "(PixelSize1 and PixelSize2 in version 1)",
        calibration.file);
  }
  if (std::max(detector.pixel1_m, detector.pixel2_m) > max_pixel_m ||
      std::max(binning.rows, binning.columns) > max_binning) {
    throw Refused(
        "{}: pixels of {:g} x {:g} m, binned {}, are too large; give their size in metres, as 75e-6",
        calibration.file, detector.pixel1_m, detector.pixel2_m, binning.text());
  }
  if (detector.shape != frames) refuse_shape(calibration, detector.shape, frames);

  if (model.module) mask_gaps(model, config.module_size.value_or(*model.module), binning, mounted);
  if (model.uneven) lay_out_uneven_pixels(model, *model.uneven, calibration, mounted);
  if (model.border == Model::Border::disc) mask_outside_disc(mounted);
  if (model.border == Model::Border::spline && detector.spline)
    mask_outside_spline(*detector.spline, mounted);
  return mounted;
}

}  // namespace ringfold::geometry
