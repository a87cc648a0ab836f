// Fit2D spline files, and the matrices of the detectors that they bend.
#include "geometry_support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  static const geometry::ModelTable models;
  try {
    const geometry::Spline spline = geometry::parse_spline(fuzz::text_of(data, size), "a.spline");
    Calibration calibration;
    calibration.detector.binning = FrameShape{10, 10};
    const auto mounted = mount(*models.find("FReLoN"), calibration, spline, fuzz::small_frame);
    fuzz::build_slabs({mounted.detector, {.distance_m = 0.1}, 1e-10, std::nullopt});
  } catch (const Refused&) {
  }
  return 0;
}
