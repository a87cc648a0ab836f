// Made-up experiments, for trying the program out and for timing it.
#pragma once

#include "base/pixel_type.hpp"

namespace ringfold::simulate {

struct Scene {
  FrameShape shape;
  PixelType type = PixelType::u32;
  std::string poni;          ///< The text of its PONI file.
  std::vector<float> means;  ///< The expected counts of each pixel; NaN in the gaps.
  Index offset_period = 1;   ///< Frame n has n modulo this added to each pixel.
};

/// With "|" between them.
inline constexpr const char* scene_names = "tutorial|powder|sparse|lit|small";

Scene make_scene(const std::string& name);

}  // namespace ringfold::simulate
