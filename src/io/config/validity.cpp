#include "io/config/validity.hpp"

#include <cmath>

namespace ringfold::config {

matrix::InvalidValues invalid_values(const ValidPixels& valid, const FrameSource& source,
                                     const LoadedDetector* detector) {
  matrix::InvalidValues invalid;
  if (detector && detector->dummy) invalid.dummies.push_back(*detector->dummy);
  if (valid.delta_dummy < 0)
    throw Refused("--delta-dummy {:g} is negative; give 0 or more", valid.delta_dummy);
  // What is not finite is invalid anyway.
  if (valid.dummy && std::isfinite(*valid.dummy))
    invalid.dummies.push_back({*valid.dummy, valid.delta_dummy, false});
  if (const auto& range = valid.range) {
    if (!(range->low <= range->high))
      throw Refused("--valid-range {:g}:{:g} holds no value; give the lower end first", range->low,
                    range->high);
    invalid.valid_min = range->low;
    invalid.valid_max = range->high;
  } else if (detector == nullptr) {
    // The commands differ here alone. `integrate` follows the model, as pyFAI does. `reduce` has none, and
    // takes all ones for a counting detector's mark; but in 8 bits a camera's direct beam reaches that too.
    const bool counting_detector = source.metadata.pixel_mask || source.metadata.geometry;
    if (source.type == PixelType::u16) invalid.valid_max = 65534;
    if (source.type == PixelType::u8 && counting_detector) invalid.valid_max = 254;
  }
  return invalid;
}

}  // namespace ringfold::config
