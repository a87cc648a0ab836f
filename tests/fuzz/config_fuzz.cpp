// pyFAI's JSON, and the matrices of the outputs in it.
#include "geometry_support.hpp"
#include "io/config/output_plan.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  const std::string text = fuzz::text_of(data, size);
  // The files that a config names must be none of this machine's.
  if (text.find_first_of("/\\") != std::string::npos) return 0;
  const std::string file = "/nonexistent/a.json";
  geometry::Geometry geometry;
  geometry.detector.shape = fuzz::small_frame;
  geometry.detector.pixel1_m = geometry.detector.pixel2_m = 1e-3;
  geometry.pose = {.distance_m = 0.01, .poni1_m = 3e-3, .poni2_m = 2e-3};
  geometry.wavelength_m = 1e-10;
  try {
    Notices notices;
    const config::Config config = config::parse_config(text, file, {}, notices);
    for (const OutputSetup& output : config.setup.outputs + std::vector{config.common}) {
      const matrix::OutputPlan plan = config::plan_output(output, notices);
      if (plan.radial.bins * plan.azimuthal.bins <= 2000) fuzz::build_slab(geometry, plan);
    }
  } catch (const Refused&) {
  }
  return 0;
}
