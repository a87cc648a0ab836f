#include "io/frames/excerpt.hpp"

#include "base/wire.hpp"
#include "io/formats/hdf5/hdf5.hpp"
#include "io/frames/state.hpp"
#include "io/h5/handle.hpp"

namespace ringfold::io {
namespace {

/// Segments, with numbers in place of their arrays.
struct Excerpt {
  struct Stretch {
    Index array = 0;
    Index first = 0;
    Index step = 1;
    std::optional<Window> window{};

    void fields(auto& visit) { visit(array, first, step, window); }
  };
  struct Run {
    Index frames = 0;
    std::uint64_t gap_value = 0;
    PixelType type = PixelType::u32;
    std::vector<Stretch> pieces{};

    void fields(auto& visit) { visit(frames, gap_value, type, pieces); }
  };

  FrameShape shape;
  Index memory_bytes = 0;
  std::vector<Index> frames;
  std::vector<Bytes> arrays{};  ///< Their recipes.
  std::vector<Run> runs{};

  void fields(auto& visit) { visit(shape, memory_bytes, frames, arrays, runs); }
};

/// How many of the first frames rise by equal steps, and stay before `end`.
Index even_run(std::span<const Index> frames, Index end) {
  Index count = 1;
  while (count < std::ssize(frames) && frames[count] < end && frames[1] > frames[0] &&
         frames[count] - frames[count - 1] == frames[1] - frames[0])
    ++count;
  return count;
}

}  // namespace

std::optional<Bytes> excerpt_of(const Stack& stack, std::span<const Index> frames) {
  const Catalogue& catalogue = stack.state().catalogue;
  Excerpt excerpt{catalogue.shape(), stack.state().options.memory_bytes, {frames.begin(), frames.end()}};
  std::vector<const Array*> arrays;
  while (!frames.empty()) {
    const Index number = catalogue.segment_of(frames[0]);
    const Segment& segment = catalogue.segments()[number];
    if (segment.pieces.empty()) return std::nullopt;
    const Range all = catalogue.frames_of(number);
    const Index count = even_run(frames, all.end);
    const Index step = count > 1 ? frames[1] - frames[0] : 1;
    Excerpt::Run run{count, segment.gap_value, type_of(segment)};
    for (const Piece& piece : segment.pieces) {
      const Index array = std::find(arrays.begin(), arrays.end(), piece.array.get()) - arrays.begin();
      if (array == std::ssize(arrays)) {
        arrays.push_back(piece.array.get());
        const ByteView recipe = piece.array->recipe();
        if (recipe.empty()) return std::nullopt;
        excerpt.arrays.emplace_back(recipe.begin(), recipe.end());
      }
      run.pieces.push_back(
          {array, piece.first + (frames[0] - all.begin) * piece.step, step * piece.step, piece.window});
    }
    excerpt.runs.push_back(std::move(run));
    frames = frames.subspan(count);
  }
  return to_wire(excerpt);
}

Task ExcerptLister::describe(ByteView bytes) {
  auto excerpt = from_wire<Excerpt>(bytes);
  const auto held = h5::lock();
  std::vector<std::shared_ptr<Array>> arrays;
  arrays.reserve(excerpt.arrays.size());
  for (const Bytes& recipe : excerpt.arrays) {
    arrays.push_back(arrays_.get(recipe, [&] {
      return hdf5_array_from(recipe, [this](const std::string& path) { return reader_.file(path); });
    }));
  }
  std::vector<Segment> segments;
  for (const Excerpt::Run& run : excerpt.runs) {
    segments.push_back({.frames = run.frames, .gap_value = run.gap_value, .type = run.type});
    for (const Excerpt::Stretch& piece : run.pieces)
      segments.back().pieces.push_back({arrays[piece.array], piece.first, piece.step, piece.window});
  }
  std::vector<Index> all(excerpt.frames.size());
  std::iota(all.begin(), all.end(), 0);
  Task task = Catalogue(excerpt.shape, std::move(segments), excerpt.memory_bytes).describe(all);
  task.frames = std::move(excerpt.frames);
  return task;
}

}  // namespace ringfold::io
