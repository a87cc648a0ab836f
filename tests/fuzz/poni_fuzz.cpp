// PONI files, and the matrices of the geometries in them.
#include "base/text.hpp"
#include "compute/geometry/parallax.hpp"
#include "geometry_support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  static const geometry::ModelTable models;
  try {
    Notices notices;
    const auto calibration = geometry::parse_poni(clean_text(fuzz::text_of(data, size)), "a.poni", notices);
    const geometry::Model* model = models.find(calibration.detector.name);
    if (model == nullptr) return 0;
    geometry::Geometry geometry{mount(*model, calibration, std::nullopt, fuzz::small_frame).detector,
                                calibration.pose, calibration.wavelength_m, std::nullopt};
    if (calibration.parallax) {
      geometry.parallax = {
          geometry::sensor_attenuation(calibration.detector.sensor_material, calibration.wavelength_m, ""),
          calibration.detector.sensor_thickness_m};
    }
    fuzz::build_slabs(geometry);
  } catch (const Refused&) {
  }
  return 0;
}
