#include "io/chunks/reader.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>
#include <random>

#include "base/file.hpp"
#include "base/wire.hpp"
#include "io/chunks/catalogue.hpp"
#include "io/chunks/mapped_stream.hpp"

namespace ringfold::io {
namespace {

using Pixels = std::vector<std::uint32_t>;

/// Each pixel is its own place in the array. Counts how often each chunk is decoded.
class CountingArray final : public Array {
 public:
  CountingArray(std::vector<Index> shape, std::vector<Index> chunks)
      : Array({{"counting"}, std::move(shape), std::move(chunks), PixelType::u32, {{codec::Kind::zstd}}}) {}

  Chunk locate(Index /*chunk*/) override { return {.kind = Chunk::Kind::decoded}; }
  void read(Index chunk, std::span<std::byte> pixels) override {
    ++reads[chunk];
    if (chunk == broken) throw CorruptData("broken");
    const auto corner = unravel(chunk, grid_of(layout()));
    for (Index i = 0; i < std::ssize(pixels) / 4; ++i) {
      const auto within = unravel(i, layout().chunk_shape);
      std::uint32_t value = 0;
      for (std::size_t axis = 0; axis < corner.size(); ++axis) {
        value = value * layout().shape[axis] + corner[axis] * layout().chunk_shape[axis] + within[axis];
      }
      std::memcpy(&pixels[4 * i], &value, 4);
    }
  }

  std::map<Index, int> reads;
  Index broken = -1;
};

Catalogue catalogue_of(const std::shared_ptr<Array>& array, Index memory_bytes = ReadOptions().memory_bytes) {
  return {array->layout().frame_shape(), contents_of("", array).segments, memory_bytes};
}

std::vector<Index> all_frames(const Catalogue& catalogue) {
  std::vector<Index> frames(catalogue.frames());
  std::iota(frames.begin(), frames.end(), 0);
  return frames;
}

struct Reading {
  std::vector<Index> good;
  std::vector<Index> failed;
  std::vector<Index> batch_sizes;
};

/// Reads one task, and checks that every good frame holds its own pixels.
void read_task(Reader& reader, FrameShape shape, Reading& reading) {
  Pixels found(shape.pixels());
  Pixels expected(shape.pixels());
  for (Batch batch = reader.next(); !batch.empty(); batch = reader.next()) {
    reading.batch_sizes.push_back(std::ssize(batch.frames));
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      const bool is_good =
          copy_pixels(batch.frames[i], PixelType::u32, std::as_writable_bytes(std::span(found)));
      (is_good ? reading.good : reading.failed).push_back(batch.numbers[i]);
      std::iota(expected.begin(), expected.end(), batch.numbers[i] * shape.pixels());
      EXPECT_TRUE(!is_good || found == expected) << "frame " << batch.numbers[i];
    }
  }
}

Reading read_frames(Catalogue& catalogue, const std::vector<Index>& frames, const ReadOptions& options = {}) {
  Reader reader(options, {});
  reader.push(catalogue.describe(frames));
  Reading reading;
  read_task(reader, catalogue.shape(), reading);
  return reading;
}

std::shared_ptr<CountingArray> random_array(std::mt19937& random) {
  std::vector<Index> shape(3 + random() % 3);
  std::vector<Index> chunks;
  for (Index& extent : shape) {
    extent = 1 + random() % 6;
    chunks.push_back(1 + random() % (extent + 1));
  }
  return std::make_shared<CountingArray>(shape, chunks);
}

TEST(Reader, TasksCutAtGroupStartsDecodeEachChunkOnce) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const auto array = random_array(random);
    Catalogue catalogue = catalogue_of(array);
    std::vector<Index> frames = all_frames(catalogue);
    std::erase_if(frames, [&](Index frame) { return frame > 0 && random() % 4 == 0; });
    const std::vector<bool> starts = catalogue.arrange(frames);

    Reader reader({}, {});
    int tasks = 0;
    for (std::size_t begin = 0, end = 1; end <= frames.size(); ++end) {
      if (end < frames.size() && (!starts[end] || random() % 2 == 0)) continue;
      reader.push(catalogue.describe(std::span(frames).subspan(begin, end - begin)));
      begin = end;
      ++tasks;
    }
    Reading reading;
    while (tasks-- > 0) read_task(reader, catalogue.shape(), reading);
    ASSERT_EQ(reading.good, frames);
    for (const auto& entry : array->reads)
      ASSERT_EQ(entry.second, 1) << "trial " << trial << ", chunk " << entry.first;
  }
}

TEST(Reader, AnyOrderUnderAnyBudgetGivesTheRightFrames) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 100; ++trial) {
    ReadOptions options;
    options.memory_bytes = 1 << random() % 14;
    Catalogue catalogue = catalogue_of(random_array(random), options.memory_bytes);
    std::vector<Index> frames = all_frames(catalogue);
    if (trial % 2 == 0) std::shuffle(frames.begin(), frames.end(), random);
    ASSERT_EQ(read_frames(catalogue, frames, options).good, frames);
  }
}

TEST(Reader, BatchesAreFullAcrossChunksUnlessMemoryIsShort) {
  Catalogue catalogue = catalogue_of(
      std::make_shared<CountingArray>(std::vector<Index>{35, 4, 4}, std::vector<Index>{5, 4, 4}));
  EXPECT_EQ(read_frames(catalogue, all_frames(catalogue)).batch_sizes, (std::vector<Index>{16, 16, 3}));
  ReadOptions two_chunks;
  two_chunks.memory_bytes = 2 * 5 * 4 * 4 * 4;
  EXPECT_EQ(read_frames(catalogue, all_frames(catalogue), two_chunks).batch_sizes,
            (std::vector<Index>{10, 10, 10, 5}));
}

TEST(Reader, ABadTileSpoilsOnlyTheFramesThatItBelongsTo) {
  const auto array =
      std::make_shared<CountingArray>(std::vector<Index>{6, 4, 4}, std::vector<Index>{2, 2, 4});
  array->broken = 3;
  Catalogue catalogue = catalogue_of(array);
  EXPECT_EQ(read_frames(catalogue, all_frames(catalogue)).failed, (std::vector<Index>{2, 3}));
}

/// Four plain frames in a file, after a header of odd length.
class PlainFile : public testing::TestWithParam<Route> {
 protected:
  static constexpr FrameShape shape{100, 100};
  static constexpr Index frame_bytes = 100 * 100 * 4;
  static constexpr Index header = 7;

  PlainFile() {
    Pixels pixels(4 * shape.pixels());
    std::iota(pixels.begin(), pixels.end(), 0);
    file_.write(header, std::as_bytes(std::span(pixels)));
    options_.route = GetParam();
  }
  ~PlainFile() override { ::unlink(file_.path().c_str()); }

  Bytes task() {
    auto array = std::make_shared<StridedArray>(Address{file_.path()}, std::vector<Index>{4, 100, 100},
                                                PixelType::u32, false, header, frame_bytes);
    return to_wire(catalogue_of(array).describe(std::vector<Index>{0, 1, 2, 3}));
  }

  File file_{fmt::format("{}ringfold_plain_{}", testing::TempDir(), getpid()), File::Mode::create};
  ReadOptions options_;
};

TEST_P(PlainFile, AFileThatShrinksWhileItIsReadFailsTheFramesThatItLoses) {
  [[maybe_unused]] static const bool handled = (survive_bus_errors(), true);
  // The first cut takes only the end of a page, and the second whole pages.
  for (const Index lost : {Index{1}, frame_bytes + 20000}) {
    file_.resize(header + 4 * frame_bytes);
    Reader reader(options_, {});
    reader.push(task());
    const Batch batch = reader.next();
    file_.resize(header + 4 * frame_bytes - lost);
    Bytes pixels(frame_bytes);
    for (Index i = 0; i < 4; ++i) {
      const bool is_whole = (4 - i - 1) * frame_bytes >= lost;
      EXPECT_EQ(copy_pixels(batch.frames[i], PixelType::u32, pixels), is_whole) << i;
      EXPECT_TRUE(is_whole || batch.frames[i].error.find(file_.path()) != std::string::npos);
    }
    EXPECT_TRUE(reader.next().empty());
  }
}

TEST_P(PlainFile, ReadsInPlaceAndReportsAFileThatIsGone) {
  Reader reader(options_, {});
  reader.push(task());
  Reading reading;
  read_task(reader, shape, reading);
  EXPECT_EQ(reading.good.size(), 4U);

  reader.clear();
  remove_file(file_.path());
  reader.push(task());
  const Batch batch = reader.next();
  ASSERT_EQ(batch.frames.size(), 4U);
  EXPECT_EQ(batch.frames[3].fault, Fault::missing);
  EXPECT_EQ(batch.frames[3].bytes, nullptr);
}

INSTANTIATE_TEST_SUITE_P(Routes, PlainFile, testing::Values(Route::pread, Route::mmap));

}  // namespace
}  // namespace ringfold::io
