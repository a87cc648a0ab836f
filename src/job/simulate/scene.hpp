// Made-up experiments, for trying the program out and for timing it.
#pragma once

#include "base/pixel_type.hpp"
#include "job/simulate/experiments.hpp"

namespace ringfold::simulate {

struct Scene {
  FrameShape shape;
  PixelType type = PixelType::u32;
  std::string poni;          ///< The text of its PONI file.
  std::vector<float> means;  ///< The expected counts of each pixel; NaN in the gaps.
  Index offset_period = 1;   ///< Frame n has n modulo this added to each pixel.
  results::Scan scan{};
  std::vector<results::Series> series{};
  /// Where the frames differ: it replaces `means` by those of one frame.
  std::function<void(Index frame, std::span<float> means)> change{};
};

/// With "|" between them.
inline constexpr const char* scene_names =
    "tutorial|powder|sparse|lit|small|heating|strain|phantom|saxs|buffer";

/// Without `frames`, it has its own number of them.
Scene make_scene(const std::string& name, std::optional<Index> frames = {});

}  // namespace ringfold::simulate
