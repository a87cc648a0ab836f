// Prints checksums of axes, matrices and rows, from seeded geometries and frames. Two kinds of machine must
// print the same, which `tools/test aarch64` checks.
#include <fmt/core.h>

#include <array>
#include <deque>
#include <random>

#include "base/checksum.hpp"
#include "compute/codec/support.hpp"
#include "compute/kernel/engine.hpp"
#include "compute/matrix/builder.hpp"

namespace ringfold {
namespace {

constexpr FrameShape shape{150, 230};  // Two slabs.
constexpr Index frame_count = 6;

/// The standard's distributions differ between libraries.
double between(std::mt19937& random, double low, double high) {
  return low + (high - low) * (static_cast<double>(random()) / 0x1p32);
}

matrix::Plan random_plan(std::mt19937& random, int number) {
  constexpr std::array units{"q_nm^-1", "2th_deg", "r_mm", "d_A", "log(q.nm)_None"};
  matrix::Plan plan;
  geometry::Geometry& geometry = plan.detectors.emplace_back().geometry;
  geometry.detector.shape = shape;
  geometry.detector.pixel1_m = geometry.detector.pixel2_m = 5e-4;
  geometry.pose = {between(random, 0.05, 0.3), between(random, 0, 0.07),   between(random, 0, 0.1),
                   between(random, -0.3, 0.3), between(random, -0.3, 0.3), between(random, -3, 3)};
  geometry.wavelength_m = between(random, 0.2e-10, 1.5e-10);
  if (number % 4 == 3) geometry.parallax = geometry::Parallax{2000, 450e-6};
  for (std::vector<float>& image : plan.images = {{}, {}}) {
    for (Index pixel = 0; pixel < shape.pixels(); ++pixel)
      image.push_back(static_cast<float>(between(random, 0.5, 2)));
  }
  if (number % 2 == 1) plan.detectors[0].dark = 0;

  matrix::OutputPlan pattern;
  pattern.radial = {geometry::find_unit(units.at(number % units.size()), ""), 120, std::nullopt};
  pattern.azimuthal = {geometry::find_unit("chi_deg", ""), 1, std::nullopt};
  pattern.split = static_cast<Split>(number % 3);
  pattern.polarization = Polarization{between(random, -1, 1), between(random, 0, 1)};
  pattern.maps.emplace_back().flat = 1;
  plan.outputs.assign(5, pattern);
  plan.outputs[1].layout = Projection::map;
  plan.outputs[1].azimuthal.bins = 24;
  return plan;
}

std::vector<matrix::OutputRule> rules_for(const matrix::Plan& plan) {
  std::vector<matrix::OutputRule> rules;
  for (const matrix::OutputPlan& output : plan.outputs)
    rules.push_back(
        {.shape = matrix::result_shape(output), .error_model = ErrorModel::poisson, .save_sums = true});
  rules[2].error_model = ErrorModel::azimuthal;
  rules[3].error_model = ErrorModel::hybrid;
  rules[3].reducer = Reducer::sigma_clip;
  rules[3].clip_threshold = 2;
  rules[4].reducer = Reducer::median;
  return rules;
}

/// Every second frame is compressed. They run from nearly empty to bright, and have some invalid pixels.
Bytes random_frame(std::mt19937& random, Index number) {
  std::vector<std::uint32_t> pixels(shape.pixels());
  for (std::uint32_t& pixel : pixels) {
    pixel = random() % (1U << (4 * number + 2));
    if (number < 2 && random() % 100 != 0) pixel = 0;
    if (random() % 1000 == 0) pixel = 0xFFFFFFFF;
  }
  const ByteView plain = std::as_bytes(std::span(pixels));
  return number % 2 == 0 ? Bytes(plain.begin(), plain.end()) : test::bitshuffle_chunk(plain, 4, 2048);
}

void print_case(int number) {
  std::mt19937 random(number);
  const matrix::Plan plan = random_plan(random, number);
  const auto rules = rules_for(plan);
  matrix::Builder builder(plan);
  auto extents = builder.no_extents();
  for (Index slab = 0; slab < builder.slab_count(0); ++slab) builder.measure(0, slab, extents);
  builder.fix_axes(extents);
  for (const matrix::Axis& axis : builder.axes(1))
    fmt::print("case {}, axis {}: {:016x}\n", number, axis.unit,
               checksum(std::as_bytes(std::span(axis.centres))));

  std::vector<Bytes> slabs;
  for (Index slab = 0; slab < builder.slab_count(0); ++slab) {
    slabs.push_back(kernel::pack_slab(builder.build(0, slab), rules));
    fmt::print("case {}, slab {}: {:016x}\n", number, slab, checksum(slabs.back()));
  }
  std::vector<Bytes> stored;
  std::deque<MemoryStream> streams;
  std::vector<Frame> frames;
  std::vector<kernel::FrameUse> uses;
  for (Index frame = 0; frame < frame_count; ++frame) {
    streams.emplace_back(stored.emplace_back(random_frame(random, frame)));
    frames.push_back(
        {&streams.back(), frame % 2 == 0 ? Encoding::pixels : Encoding::bitshuffle_lz4, PixelType::u32, {}});
    uses.push_back({frame, between(random, 0.5, 2)});
  }
  const RowLayout layout = kernel::row_layout(rules);
  Bytes rows(frame_count * layout.row_bytes);
  kernel::Engine engine(rules, {{shape.pixels(), {slabs.begin(), slabs.end()}, {}}}, false);
  engine.begin(rows);
  engine.integrate(0, frames, uses);
  engine.finish();
  for (Index frame = 0; frame < frame_count; ++frame) {
    if (!frames[frame].error.empty()) throw std::runtime_error(frames[frame].error);
    fmt::print("case {}, row {}: {:016x}\n", number, frame,
               checksum(std::span(rows).subspan(frame * layout.row_bytes, layout.row_bytes)));
  }
}

}  // namespace
}  // namespace ringfold

int main() {  // NOLINT(bugprone-exception-escape): an abort is the right way to fail here.
  for (int number = 0; number < 30; ++number) ringfold::print_case(number);
}
