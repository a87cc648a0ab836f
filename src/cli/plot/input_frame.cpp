// Reads the frame that is drawn, and finds what `integrate` would leave out of it.
#include <cmath>

#include "base/file.hpp"
#include "cli/plot/input_frame.hpp"
#include "cli/plot/views.hpp"
#include "compute/kernel/validity.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::plot {
namespace {

/// NaN where a value is invalid.
Image<double> read_frame(io::Stack& stack, Index number, const Input& input,
                         const matrix::InvalidValues& invalid) {
  const FrameShape shape = stack.info().shape;
  io::Reader reader = io::make_reader(job::read_options(input));
  reader.push(stack.describe({&number, 1}));
  Frame& frame = reader.next().frames[0];
  Bytes pixels(shape.pixels() * size_of(frame.type));
  if (!io::copy_pixels(frame, frame.type, pixels))
    throw Failed("{}: {}", stack.name_frame(number), frame.error);
  std::vector<float> values(shape.pixels());
  kernel::pixels_to_floats(pixels.data(), shape.pixels(), {frame.type, invalid}, values.data());
  return {shape, {values.begin(), values.end()}};
}

}  // namespace

Chart input_frame_chart(Input input, Setup setup, std::vector<std::string>& files, Notices& notices) {
  if (input.frames.empty()) input.frames = {{0, 1}};
  job::Inputs inputs = job::open_inputs(input, false, false, notices);
  if (inputs.frames_per_detector() > 1)
    throw Refused(
        "a picture shows one frame; give --frames one number, or add the frames up with `ringfold reduce "
        "--op sum`");
  const config::FrameSource source = inputs.first().source();

  // Only the pixels of the first output matter. Masks need no geometry, but a setup does, so any will do.
  setup.outputs = {{.unit = "2th_deg",
                    .detector_mask = setup.outputs.at(0).detector_mask,
                    .corrections = setup.outputs[0].corrections}};
  const bool has_geometry = setup.detectors.at(0).calibration || source.metadata.geometry;
  if (!has_geometry)
    setup.detectors[0].calibration = {
        .file = source.path, .detector = {.pixel1_m = 1e-4, .pixel2_m = 1e-4}, .pose = {.distance_m = 1}};
  const config::ResolvedSetup resolved = config::resolve(setup, {&source, 1}, notices);
  files = files + inputs.files + resolved.files;

  const Index number = inputs.first().selected()[0];
  const Image<double> image = read_frame(inputs.detectors[0].stack, number, input, resolved.invalid[0]);
  const std::optional<Index> place = resolved.plan.outputs[0].maps[0].mask;
  std::vector<std::uint8_t> mask =
      place ? resolved.plan.masks[*place] : std::vector<std::uint8_t>(image.values.size());
  for (std::size_t pixel = 0; pixel < mask.size(); ++pixel)
    mask[pixel] |= std::isnan(image.values[pixel]) ? 1 : 0;
  Chart chart = frame_chart(image, mask, has_geometry ? &resolved.plan.detectors[0].geometry : nullptr);
  chart.title = fmt::format("{}, frame {}", file_name_of(source.path), number);
  return chart;
}

}  // namespace ringfold::plot
