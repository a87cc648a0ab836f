#include "job/pass/suspect_pixels.hpp"

#include <cmath>
#include <map>

#include "base/text.hpp"
#include "compute/kernel/validity.hpp"
#include "io/chunks/pixels.hpp"
#include "io/frames/inspect.hpp"

namespace ringfold::job {
namespace {

/// Of the pixels of one frame that count.
struct Tally {
  Index unmasked = 0;
  Index valid = 0;
  Index negative = 0;
  Index at_least = 0;  ///< How many have the least value.
  double least = 0;
  double most = 0;
};

Tally tally_of(ByteView pixels, std::span<const std::uint8_t> mask, const kernel::Validity& validity) {
  constexpr Index piece = 4096;
  const Index size = size_of(validity.type);
  const Index count = std::ssize(pixels) / size;
  std::vector<float> values(piece);
  Tally tally;
  float least = 0;
  float most = 0;
  const auto exact = [&](Index pixel, double& value) {
    io::convert_pixels(&pixels[pixel * size], validity.type, reinterpret_cast<std::byte*>(&value),
                       PixelType::f64, 1);
  };
  for (Index first = 0; first < count; first += piece) {
    const Index length = std::min(piece, count - first);
    kernel::pixels_to_floats(&pixels[first * size], length, validity, values.data());
    const float* const piece_values = values.data();
    const std::uint8_t* const masked = mask.empty() ? nullptr : &mask[first];
    for (Index i = 0; i < length; ++i) {
      if (masked != nullptr && masked[i] != 0) continue;
      const float value = piece_values[i];
      ++tally.unmasked;
      tally.valid += value >= -HUGE_VALF ? 1 : 0;
      if (value > most) {
        most = value;
        exact(first + i, tally.most);
      }
      if (!(value < 0)) continue;
      ++tally.negative;
      if (value < least) {
        least = value;
        tally.at_least = 0;
        exact(first + i, tally.least);
      }
      tally.at_least += value == least ? 1 : 0;
    }
  }
  return tally;
}

/// Detectors flag pixels with the ends of their type, and a wider copy of their frames keeps these.
bool is_flag(double value) {
  for (const double end : {0x1p15, 0x1p16, 0x1p31, 0x1p32}) {
    if (value == -end || (value >= end - 2 && value < end) || (end > 0x1p16 && value == end)) return true;
  }
  return std::abs(value) >= 0x1p62;
}

/// Notices by their kind, so that each is said of one frame only.
void judge(const Tally& tally, const std::string& frame, std::map<int, std::string>& found) {
  const auto flagged = [&](double value) {
    return fmt::format(
        "{} holds the value {}, which looks like a flag and reaches the sums; if it is one, leave it "
        "out with --valid-range or --mask",
        frame, number_text(value));
  };
  if (is_flag(tally.most)) found.try_emplace(0, flagged(tally.most));
  const bool are_codes = tally.at_least == tally.negative || tally.least == -2;
  if (tally.negative > 0 && (is_flag(tally.least) ||
                             (are_codes && (tally.at_least > 1 || tally.least == std::floor(tally.least))))) {
    found.try_emplace(1, flagged(tally.least) + " (negative values count like any other)");
  } else if (tally.negative * 100 > tally.valid) {
    found.try_emplace(
        1, fmt::format("{} has {} negative pixels, down to {:g}, which reach the sums; if they are not "
                       "noise, leave them out with --valid-range 0:",
                       frame, tally.negative, tally.least));
  }
  if (tally.valid * 10 < tally.unmasked) {
    found.try_emplace(2, fmt::format("nearly all of {} is masked as invalid: {} of {} pixels are left; see "
                                     "--no-detector-range, --dummy and --valid-range",
                                     frame, tally.valid, tally.unmasked));
  }
}

}  // namespace

void note_suspect_pixels(io::Stack& stack, std::span<const std::uint8_t> mask,
                         const matrix::InvalidValues& invalid, Look look, const Observer& observer) {
  const Index pixels = stack.info().shape.pixels();
  const Index budget = look == Look::brief ? Index{1} << 19 : std::max(Index{1} << 22, 2 * pixels);
  std::map<int, std::string> found;
  io::visit_sample(stack, budget / pixels, [&](Index frame, ByteView bytes, PixelType type) {
    judge(tally_of(bytes, mask, {type, invalid}), stack.name_frame(frame), found);
  });
  for (const auto& [kind, text] : found) observer.notice(text);
}

}  // namespace ringfold::job
