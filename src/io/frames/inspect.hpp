// What an input holds, and what reading it costs.
#pragma once

#include "io/frames/stack.hpp"

namespace ringfold::io {

/// One way in which frames are stored. Most inputs have one.
struct Storage {
  std::string codec;
  std::vector<Index> chunk_shape;
  std::string reading;  ///< How a worker gets the pixels, in words.
  Index frames = 0;
};

struct Inspection {
  std::string dataset;
  std::string route;
  Index memory_bytes = 0;
  std::vector<Storage> storage;
  std::vector<Gap> lost;
  Index lost_frames = 0;
  Index pixel_bytes = 0;              ///< Of the selected frames that exist.
  std::optional<Index> stored_bytes;  ///< Unknown where only workers learn it.

  /// Bytes read for each byte needed, both counted decoded, so 1 is the least.
  double one_frame = 1;
  double frame_sum = 1;  ///< Over the first summed_frames frames, in their order.
  double full_pass = 1;
  static constexpr Index summed_frames = 100;

  bool converting_pays = false;
  std::string advice;
};

/// Looks up the chunks of the selected frames, up to two million, and reads none.
Inspection inspect(const Stack& stack);

/// Reads about `count` of the selected frames, evenly spread from the first to the last; fewer where reading
/// one decodes many. Frames that cannot be read are passed over.
void visit_sample(Stack& stack, Index count,
                  const std::function<void(Index frame, ByteView pixels, PixelType type)>& visit);

}  // namespace ringfold::io
