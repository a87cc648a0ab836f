#include "compute/kernel/engine.hpp"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <random>

#include "compute/codec/codec.hpp"
#include "compute/codec/support.hpp"
#include "compute/kernel/reference.hpp"

namespace ringfold::kernel {
namespace {

using matrix::OutputRule;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

OutputRule rule(Index bins, ErrorModel model = ErrorModel::none, Reducer reducer = Reducer::mean) {
  OutputRule result;
  result.shape = {bins};
  result.error_model = model;
  result.reducer = reducer;
  result.save_sums = true;
  return result;
}

/// Gives exactly what is asked for, from a buffer of that size, so a sanitizer sees any read beyond it.
class StingyStream final : public ByteStream {
 public:
  explicit StingyStream(ByteView bytes) : bytes_(bytes) {}
  Index size() const override { return std::ssize(bytes_); }
  ByteView window(Index offset, Index at_least) override {
    copy_ = Bytes(bytes_.begin() + offset, bytes_.begin() + std::min(size(), offset + at_least));
    return copy_;
  }

 private:
  ByteView bytes_;
  Bytes copy_;
};

struct Stored {
  Bytes bytes;
  PixelType type;
  Encoding encoding = Encoding::pixels;
};

template <class T>
Stored plain(const std::vector<T>& values, PixelType type) {
  const ByteView bytes = std::as_bytes(std::span(values));
  return {{bytes.begin(), bytes.end()}, type};
}

Stored shuffled(const Stored& frame, Index block_elements) {
  return {test::bitshuffle_chunk(frame.bytes, size_of(frame.type), block_elements), frame.type,
          Encoding::bitshuffle_lz4};
}

Stored encoded(const Stored& frame, Encoding encoding, Index block_elements) {
  const auto kind = encoding == Encoding::blosc_planes ? codec::Kind::blosc : codec::Kind::bitshuffle_zstd;
  Stored stored{{}, frame.type, encoding};
  codec::encode({{kind, size_of(frame.type), 0, block_elements * size_of(frame.type)}}, frame.bytes,
                stored.bytes);
  return stored;
}

struct Result {
  RowLayout layout;
  Bytes bytes;
  std::vector<std::string> errors;
  Index pauses = 0;

  Bytes row(Index index) const {
    return {bytes.begin() + index * layout.row_bytes, bytes.begin() + (index + 1) * layout.row_bytes};
  }
  double at(Index row, std::string_view name, Index bin, Index output = 0) const {
    for (const RowField& field : layout.columns) {
      if (field.name != name || field.output != output) continue;
      const std::byte* first = &bytes[row * layout.row_bytes + field.offset];
      return field.type == PixelType::f32 ? reinterpret_cast<const float*>(first)[bin]
                                          : reinterpret_cast<const double*>(first)[bin];
    }
    throw std::out_of_range("no such field");
  }
};

struct Job {
  std::vector<OutputRule> rules;
  std::vector<matrix::Slab> slabs;
  matrix::InvalidValues invalid;
  Index robust_bytes = default_robust_bytes;

  /// `uses` sums frames into rows; without it each frame has its own.
  Result run(const std::vector<Stored>& stored, std::vector<FrameUse> uses = {}) const {
    const bool summed = !uses.empty();
    std::vector<Bytes> packed;
    DetectorMatrix detector{0, {}, invalid};
    for (const matrix::Slab& slab : slabs) {
      detector.pixels += slab.pixels;
      detector.slabs.emplace_back(packed.emplace_back(pack_slab(slab, rules)));
    }
    std::vector<StingyStream> streams;
    streams.reserve(stored.size());
    std::vector<Frame> frames;
    for (const Stored& frame : stored) {
      if (!summed) uses.push_back({std::ssize(frames)});
      frames.push_back({&streams.emplace_back(frame.bytes), frame.encoding, frame.type, {}});
    }
    Result result{row_layout(rules), {}, {}};
    result.bytes.resize((uses.back().row + 1) * result.layout.row_bytes, std::byte{0xAB});
    Engine engine(rules, {detector}, summed, robust_bytes);
    engine.begin(result.bytes);
    engine.integrate(0, frames, uses, [&result] { ++result.pauses; });
    engine.finish();
    for (const Frame& frame : frames) result.errors.push_back(frame.error);
    return result;
  }
};

/// Each pixel has up to three entries; one in four has none.
Job random_job(std::mt19937& random, Index pixels, const std::vector<OutputRule>& rules, bool with_dark) {
  std::uniform_real_distribution<float> unit(0.1F, 1);
  Job job{rules, {}, {}};
  for (Index first = 0; first < pixels; first += matrix::slab_pixels) {
    matrix::Slab& slab = job.slabs.emplace_back();
    slab.pixels = std::min(matrix::slab_pixels, pixels - first);
    for (Index i = 0; with_dark && i < slab.pixels; ++i) slab.dark.push_back(3 * unit(random));
    for (const OutputRule& output : rules) {
      matrix::Columns& columns = slab.outputs.emplace_back();
      columns.start.push_back(0);
      for (Index i = 0; i < slab.pixels; ++i) {
        const Index bin = random() % output.bins();
        for (Index k = random() % 4; k > 0; --k) {
          columns.bin.push_back((bin + k) % output.bins());
          columns.weight.push_back(unit(random));
        }
        columns.start.push_back(columns.bin.size());
        columns.normalization.push_back(unit(random));
        if (output.error_model == ErrorModel::variance) columns.variance.push_back(90 * unit(random));
      }
    }
  }
  return job;
}

/// Stretches of zeros, of small counts and of any bit pattern, so that every width of tile occurs.
template <class T>
std::vector<T> random_frame(std::mt19937& random, Index pixels) {
  std::vector<T> values(pixels);
  for (Index i = 0; i < pixels; ++i) {
    const std::uint64_t bits = std::uint64_t{random()} << 32 | random();
    const Index kind = i / 1024 % 5;
    if (kind == 0 && std::is_integral_v<T>) std::memcpy(&values[i], &bits, sizeof(T));
    if (kind == 0 && !std::is_integral_v<T>)
      values[i] = static_cast<T>(static_cast<std::int32_t>(bits) / 7.0);
    if (kind == 0 && bits % 19 == 0) std::memset(&values[i], 0xFF, sizeof(T));
    if (kind == 1) values[i] = static_cast<T>(bits % 100);
    if (kind == 2) values[i] = static_cast<T>(bits % 30000);
    if (kind == 3) values[i] = static_cast<T>(bits % 65536);
  }
  return values;
}

/// Dectris's rule, spelt out for each type.
template <class T>
std::vector<float> without_dectris_dummies(const std::vector<T>& values) {
  std::vector<float> raw;
  for (const T value : values) {
    const auto as_float = static_cast<float>(value);
    bool invalid = as_float >= -3.5F && as_float <= -0.5F;
    if constexpr (std::is_same_v<T, std::uint8_t>) invalid = value >= 253;
    if constexpr (std::is_same_v<T, std::uint16_t>) invalid = value >= 65533;
    if constexpr (std::is_same_v<T, std::uint32_t>) invalid = value >= 4294967168U;
    if constexpr (std::is_same_v<T, std::uint64_t>) invalid = as_float == 0x1p64F;
    raw.push_back(invalid ? nan : as_float);
  }
  return raw;
}

void expect_reference(const Job& job, const Result& result, Index row, const std::vector<float>& raw) {
  for (Index output = 0; output < std::ssize(job.rules); ++output) {
    const auto bins = reference::integrate(job.slabs, output, job.rules[output], raw);
    for (Index i = 0; i < std::ssize(bins); ++i) {
      const reference::Bin& bin = bins[i];
      ASSERT_NEAR(result.at(row, "sum_signal", i, output), bin.signal, 5e-7 * bin.magnitude)
          << output << " " << i;
      ASSERT_NEAR(result.at(row, "sum_normalization", i, output), bin.normalization,
                  1e-12 * bin.normalization);
      ASSERT_NEAR(result.at(row, "count", i, output), bin.count, 1e-12 * bin.count);
      if (job.rules[output].error_model == ErrorModel::none) continue;
      ASSERT_NEAR(result.at(row, "sum_variance", i, output), bin.variance, 5e-7 * bin.variance) << output;
    }
  }
}

/// The reference once, then every target must give those very bits: for the first frame on its own too, which
/// takes one lane, and for the frames repeated to fill several.
void expect_every_target(const Job& job, const std::vector<Stored>& frames,
                         const std::vector<std::vector<float>>& raw) {
  const Result best = job.run(frames);
  for (Index row = 0; row < std::ssize(raw); ++row) expect_reference(job, best, row, raw[row]);
  std::vector<Stored> many = frames;
  while (many.size() < 4) many.push_back(frames.back());
  test::for_each_target([&](const char* target) {
    EXPECT_TRUE(std::equal(best.bytes.begin(), best.bytes.end(), job.run(many).bytes.begin())) << target;
    EXPECT_TRUE(job.run({frames[0]}).bytes == best.row(0)) << target;
  });
}

/// Three pixels and three bins: the middle pixel is split, and nothing reaches the last bin.
Job job_by_hand(OutputRule output) {
  output.empty = -1;
  return {{output}, {{3, {1, 1, 1}, {{{0, 1, 3, 4}, {0, 0, 1, 1}, {1, 0.25, 0.75, 1}, {1, 2, 4}, {}}}}}, {}};
}

TEST(Engine, WorkedByHand) {
  const Result result =
      job_by_hand(rule(3, ErrorModel::poisson)).run({plain<std::uint16_t>({5, 9, 0}, PixelType::u16)});
  EXPECT_FLOAT_EQ(result.at(0, "I", 0), (4 + 0.25 * 8) / (1 + 0.25 * 2));
  EXPECT_FLOAT_EQ(result.at(0, "I", 1), (0.75 * 8 - 1) / (0.75 * 2 + 4));
  EXPECT_FLOAT_EQ(result.at(0, "I_errors", 1), std::sqrt(0.75 * 0.75 * 9 + 1) / (0.75 * 2 + 4));
  EXPECT_EQ(result.at(0, "I", 2), -1);
}

TEST(Engine, ClippingSharesTheBatchUnlessMemoryIsShort) {
  const std::vector<Stored> batch(batch_frames, plain<std::uint16_t>({5, 9, 0}, PixelType::u16));
  Job job = job_by_hand(rule(3, ErrorModel::azimuthal, Reducer::sigma_clip));
  EXPECT_EQ(job.run(batch).pauses, 0);
  job.robust_bytes = Index{4} * 512 * sizeof(float) + 1000;  // Four frames of one tile.
  EXPECT_EQ(job.run(batch).pauses, 3);
  job.robust_bytes = 0;
  EXPECT_EQ(job.run(batch).pauses, 15);
}

TEST(Engine, ASlowReducerCanBeStoppedWithinALargeFrame) {
  std::mt19937 random(8);
  const Job job = random_job(random, 800000, {rule(50, ErrorModel::none, Reducer::median)}, false);
  EXPECT_EQ(job.run({plain(std::vector<std::uint8_t>(800000), PixelType::u8)}).pauses, 1);
}

/// One bin, in which every pixel counts alike.
Job even_job(Index pixels, OutputRule output) {
  matrix::Columns columns{{},
                          std::vector<std::uint32_t>(pixels),
                          std::vector<float>(pixels, 1),
                          std::vector<float>(pixels, 0.3F),
                          {}};
  for (Index i = 0; i <= pixels; ++i) columns.start.push_back(i);
  return {{std::move(output)}, {{pixels, {}, {columns}}}, {}};
}

TEST(Engine, QuantilesOnTheBorderOfTwoPixels) {
  const Stored frame = plain<float>({7, -2, 0, 5, -0.0F, 30, 9, 5, 11, 8}, PixelType::f32);
  Job job = even_job(10, rule(1, ErrorModel::none, Reducer::median));
  EXPECT_EQ(job.run({frame}).at(0, "sum_signal", 0), 5 + 7);
  for (const auto& [low, high, sum] : {std::array{0.2, 0.7, 0.0 + 5 + 5 + 7 + 8},
                                       {0.0, 1.0, 73.0},
                                       {0.0, 0.0, -2.0},
                                       {1.0, 1.0, 30.0},
                                       {0.75, 0.85, 0.0}}) {
    job.rules[0].quantile_low = low;
    job.rules[0].quantile_high = high;
    EXPECT_EQ(job.run({frame}).at(0, "sum_signal", 0), sum) << low << " " << high;
  }
}

TEST(Engine, AHotPixelTakesNoDigitsFromTheOthers) {
  std::vector<std::uint32_t> values(1000);
  for (Index i = 0; i < 1000; ++i) values[i] = 100 + 2 * (i % 2);
  values[500] = values[501] = 4000000000;
  const Result result = even_job(1000, rule(1, ErrorModel::azimuthal, Reducer::sigma_clip))
                            .run({plain(values, PixelType::u32)});
  EXPECT_EQ(result.at(0, "sum_signal", 0), 998 * 101);
  EXPECT_NEAR(result.at(0, "sum_variance", 0), 998, 1e-5);
}

TEST(Engine, ValuesBeyondFloat32AreInvalidAndSuchResultsFailTheFrame) {
  const Stored huge = plain<float>({3e38F, 3e38F, 3e38F}, PixelType::f32);
  const Stored usual = plain<float>({3, 3, 3}, PixelType::f32);
  for (const Reducer reducer : {Reducer::mean, Reducer::sigma_clip, Reducer::median}) {
    const Job job = even_job(3, rule(1, ErrorModel::poisson, reducer));
    EXPECT_FLOAT_EQ(job.run({plain<double>({1e300, 3, -1e39}, PixelType::f64)}).at(0, "I", 0), 10);
    for (const Result& result :
         {job.run({huge, usual, usual, usual}), job.run({huge, usual, usual}, {{0}, {0}, {1}})}) {
      EXPECT_NE(result.errors[0].find("beyond the range of float32"), std::string::npos);
      EXPECT_TRUE(std::isnan(result.at(0, "I", 0)));
      EXPECT_FLOAT_EQ(result.at(1, "I", 0), 10);
    }
  }
}

TEST(Engine, SumsFramesBeforeDividingAndAppliesEachMonitor) {
  const Result result = job_by_hand(rule(3)).run({plain<std::uint32_t>({5, 9, 0}, PixelType::u32),
                                                  plain<std::uint32_t>({7, 0xFFFFFFFF, 0}, PixelType::u32)},
                                                 {{0, 2}, {0, 10}});
  EXPECT_FLOAT_EQ(result.at(0, "I", 0), (4 + 0.25 * 8 + 6) / (2 * (1 + 0.25 * 2) + 10 * 1));
}

TEST(Engine, EveryTypeEncodingAndTargetMatchesTheReference) {
  std::mt19937 random(1);
  for (int index = 0; index <= static_cast<int>(PixelType::f64); ++index) {
    const auto type = static_cast<PixelType>(index);
    SCOPED_TRACE(name_of(type));
    const Index pixels = 8192 + 1531;
    Job job = random_job(random, pixels,
                         {rule(37), rule(1, ErrorModel::poisson), rule(50, ErrorModel::azimuthal),
                          rule(20, ErrorModel::variance)},
                         index % 3 == 1);
    job.invalid.dummies = {{-2, 1.5, true}};
    std::vector<Stored> frames;
    std::vector<std::vector<float>> raw;
    for (int i = 0; i < 3; ++i) {
      with_pixel_type(type, [&](auto zero) {
        const auto values = random_frame<decltype(zero)>(random, pixels);
        frames.push_back(plain(values, type));
        raw.push_back(without_dectris_dummies(values));
      });
    }
    for (const Index block : {8, 200, 512, 1024, 1536, 2048, 4096, 8192, 1 << 20}) {
      frames.insert(frames.end(), {shuffled(frames[0], block), shuffled(frames[1], block)});
    }
    frames.insert(frames.end(), {encoded(frames[0], Encoding::bitshuffle_zstd, 0),
                                 encoded(frames[1], Encoding::bitshuffle_zstd, 200)});
    expect_every_target(job, frames, raw);
    const Result result = job.run(frames);
    for (Index row = 3; row < std::ssize(frames); ++row)
      EXPECT_TRUE(result.row(row) == result.row((row + 1) % 2)) << row;
  }
}

TEST(Engine, SizesAroundTileAndSlabEdgesAndMoreBinsThanSlots) {
  std::mt19937 random(2);
  for (const Index pixels : {1, 7, 8, 511, 512, 513, 2048, 2055, 32768, 32769, 70001}) {
    SCOPED_TRACE(pixels);
    const Job job = random_job(random, pixels, {rule(20000, ErrorModel::poisson), rule(3)}, false);
    const auto values = random_frame<std::int32_t>(random, pixels);
    const std::vector<float> raw(values.begin(), values.end());
    const Stored frame = plain(values, PixelType::i32);
    expect_every_target(job, {frame, shuffled(frame, 2048)}, {raw, raw});
  }
}

TEST(Engine, BloscGivesTheRowsOfPlainPixels) {
  std::mt19937 random(9);
  for (const Index pixels : {70001, 70144}) {
    const Job job = random_job(random, pixels, {rule(50)}, false);
    std::vector<std::uint32_t> values(pixels);
    for (Index i = 0; i < pixels; ++i)
      values[i] = i % 700 < 9 ? 0xFFFFFFFF : random() % (i < 40000 ? 40 : 70000);
    const Stored frame = plain(values, PixelType::u32);
    const Result result = job.run({frame, frame, encoded(frame, Encoding::blosc_planes, 256),
                                   encoded(frame, Encoding::blosc_planes, 5000)});
    for (const Index row : {2, 3})
      EXPECT_TRUE(result.row(row) == result.row(0)) << pixels << result.errors[row];
  }
}

TEST(Engine, EverySixteenBitValueIsJudgedExactly) {
  std::mt19937 random(3);
  std::vector<std::uint16_t> values(65536);
  std::iota(values.begin(), values.end(), 0);
  Job job = random_job(random, 65536, {rule(5000)}, false);
  for (const auto& [low, high, dummy] :
       {std::array{0.0, 255.0, -1.0}, {0.5, 4e4, 300.0}, {-9.0, 1023.5, 0.0}, {0.0, 1e9, 512.0}}) {
    job.invalid = {{{dummy, 0, false}}, low, high};
    std::vector<float> raw;
    raw.reserve(values.size());
    for (const float value : values)
      raw.push_back(value < low || value > high || value == dummy ? nan : value);
    expect_every_target(job, {shuffled(plain(values, PixelType::u16), 4096)}, {raw});
  }
}

TEST(Engine, ARowIgnoresItsNeighboursAndTheTypeThatHoldsIt) {
  std::mt19937 random(4);
  const Job job = random_job(random, 6000, {rule(40, ErrorModel::poisson), rule(9)}, true);
  std::vector<std::uint8_t> quiet(6000);
  for (Index i = 2000; i < 6000; ++i) quiet[i] = random() % 200;
  const Stored wide = plain(std::vector<std::uint32_t>(quiet.begin(), quiet.end()), PixelType::u32);
  const Stored real = plain(std::vector<double>(quiet.begin(), quiet.end()), PixelType::f64);
  const Stored loud = plain(random_frame<std::uint32_t>(random, 6000), PixelType::u32);
  Stored broken = shuffled(loud, 2048);
  broken.bytes.resize(broken.bytes.size() - 100);

  const Bytes alone = job.run({plain(quiet, PixelType::u8)}).row(0);
  const Result together = job.run({loud, wide, broken, shuffled(wide, 2048), real});
  for (const Index row : {1, 3, 4}) EXPECT_TRUE(together.row(row) == alone) << row;
  EXPECT_NE(together.errors[2].find("cut short"), std::string::npos);
  EXPECT_TRUE(std::isnan(together.at(2, "I", 0)));
}

TEST(Engine, NearlyEmptyFramesGiveTheBitsOfTheDenseRoute) {
  std::mt19937 random(7);
  Job job = random_job(random, 40000,
                       {rule(40), rule(30000), rule(40, ErrorModel::poisson), rule(9, ErrorModel::azimuthal)},
                       false);
  const Stored loud = plain(random_frame<std::uint16_t>(random, 40000), PixelType::u16);
  for (const unsigned one_in : {3, 10, 200, 5000}) {
    std::vector<std::uint16_t> values(40000);
    for (auto& value : values) value = random() % one_in == 0 ? 1 + random() % 255 : 0;
    for (Index i = 100; i < 40000; i += 4096) values[i] = 0xFFFF;  // Makes all the high planes alike.
    const Stored frame = shuffled(plain(values, PixelType::u16), 4096);
    // A faint dark leaves the shortcut on.
    job.slabs[0].dark.resize(one_in == 200 ? job.slabs[0].pixels : 0);
    for (float& dark : job.slabs[0].dark) dark = static_cast<float>(random() % 100) / 200;
    expect_every_target(job, {frame}, {{values.begin(), values.end()}});
    EXPECT_TRUE(job.run({frame}).row(0) == job.run({frame, loud, loud, loud}).row(0));
  }
}

TEST(Engine, InvalidPixelsLeaveABinExactlyEmpty) {
  std::mt19937 random(5);
  Job job = random_job(
      random, 40000,
      {rule(7, ErrorModel::variance), rule(7, ErrorModel::poisson),
       rule(7, ErrorModel::hybrid, Reducer::sigma_clip), rule(7, ErrorModel::poisson, Reducer::median)},
      true);
  for (OutputRule& output : job.rules) output.empty = -1;
  for (float& dark : job.slabs[0].dark) dark /= 10;
  const Result result = job.run({plain(std::vector<std::uint32_t>(40000, 0xFFFFFFFF), PixelType::u32)});
  for (Index output = 0; output < 4; ++output) {
    for (Index bin = 0; bin < 7; ++bin) {
      EXPECT_EQ(result.at(0, "I", bin, output), -1);
      for (const char* name : {"sum_signal", "sum_normalization", "sum_variance", "count"}) {
        EXPECT_EQ(result.at(0, name, bin, output), 0) << name;
      }
    }
  }
}

TEST(Engine, ClippingAndQuantilesMatchTheReference) {
  std::mt19937 random(6);
  std::vector<OutputRule> rules{rule(11), rule(30, ErrorModel::none, Reducer::median),
                                rule(2000, ErrorModel::poisson, Reducer::median)};
  for (const ErrorModel model :
       {ErrorModel::azimuthal, ErrorModel::hybrid, ErrorModel::poisson, ErrorModel::variance}) {
    rules.push_back(rule(25, model, Reducer::sigma_clip));
    rules.back().clip_threshold = 2.5;
  }
  rules.push_back(rule(12, ErrorModel::azimuthal, Reducer::median));
  rules.back().quantile_low = 0.2;
  rules.back().quantile_high = 0.9;
  Job job = random_job(random, 40000, rules, true);
  std::vector<Stored> frames;
  std::vector<std::vector<float>> raw;
  for (int i = 0; i < 5; ++i) {
    std::vector<std::uint32_t> values(40000);
    for (auto& value : values) value = random() % 500 == 0 ? 900 : random() % 30;
    // Only some tiles have invalid pixels, so that both ways of keeping them occur.
    for (Index pixel = 0; pixel < 20000; pixel += 1 + random() % 600) values[pixel] = 0xFFFFFFFF;
    frames.push_back(i % 2 == 0 ? plain(values, PixelType::u32)
                                : shuffled(plain(values, PixelType::u32), 2048));
    raw.push_back(without_dectris_dummies(values));
  }
  expect_every_target(job, frames, raw);

  const Result five = job.run(frames);
  while (frames.size() < 16 + 11) frames.push_back(frames[frames.size() - 5]);
  for (const Index bytes : {default_robust_bytes, Index{1} << 20}) {
    job.robust_bytes = bytes;
    const Result many = job.run(frames);
    for (Index row = 0; row < std::ssize(frames); ++row)
      EXPECT_TRUE(many.row(row) == five.row(row % 5)) << row;
  }
}

}  // namespace
}  // namespace ringfold::kernel
