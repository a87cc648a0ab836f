// Integrates one frame from memory, and prints the pattern as two columns.
#include <cmath>
#include <iostream>
#include <ringfold/integrator.hpp>

int main() try {
  const ringfold::FrameShape shape{200, 300};
  const double pixel_m = 100e-6;

  // A ring of 60 pixels' radius on an even background.
  std::vector<float> frame;
  for (int row = 0; row < shape.rows; ++row) {
    for (int column = 0; column < shape.columns; ++column) {
      const double from_ring = std::hypot(row + 0.5 - 100, column + 0.5 - 150) - 60;
      frame.push_back(static_cast<float>(10 + 1000 * std::exp(-from_ring * from_ring / 8)));
    }
  }

  // ringfold::read_poni() would take the same from a file.
  ringfold::Setup setup;
  setup.detectors[0].calibration = {
      .detector = {.pixel1_m = pixel_m, .pixel2_m = pixel_m},
      .pose = {.distance_m = 0.05, .poni1_m = 100 * pixel_m, .poni2_m = 150 * pixel_m},
      .wavelength_m = 1e-10};
  setup.outputs[0].npt = 100;
  setup.outputs[0].unit = "2th_deg";

  const ringfold::Integrator integrator(setup, shape);
  const ringfold::Patterns pattern =
      integrator.integrate(std::as_bytes(std::span(frame)), ringfold::PixelType::f32)[0];
  for (std::size_t bin = 0; bin < pattern.intensity.size(); ++bin)
    std::cout << pattern.axes[0].centres[bin] << ' ' << pattern.intensity[bin] << '\n';
} catch (const ringfold::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
