#include "io/config/pixel_arrays.hpp"

#include <algorithm>
#include <cmath>

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "compute/kernel/validity.hpp"
#include "io/config/validity.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::config {
namespace {

void note_masked(PixelArrays& into, Index count, const std::string& source) {
  const std::string text = fmt::format("{} ({})", counted(count, "pixel"), source);
  if (std::ranges::count(into.masked, text) == 0) into.masked.push_back(text);
}

template <class T>
void join_mask(PixelArrays& into, const std::vector<T>& values, const std::string& source,
               std::vector<std::uint8_t>& mask) {
  if (values.empty()) return;
  mask.resize(values.size());
  Index count = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint8_t is_masked = values[i] != 0 ? 1 : 0;
    mask[i] |= is_masked;
    count += is_masked;
  }
  note_masked(into, count, source);
}

std::string names_of(const std::vector<PixelMap>& maps) {
  std::string names;
  for (const PixelMap& map : maps) names += (names.empty() ? "" : ", ") + map.path;
  return names;
}

using LookAtFrame = std::function<void(const io::Metadata&, ByteView, PixelType)>;

io::MeanImage read_map(PixelArrays& into, const std::string& name, const char* role,
                       const LookAtFrame& look = {}, bool flip = false) {
  const auto array = into.arrays.find(name);
  const bool is_array = array != into.arrays.end();
  if (is_array && look) look({}, std::as_bytes(std::span(array->second.values)), PixelType::f64);
  io::MeanImage mean =
      is_array ? io::MeanImage{array->second, 1} : io::read_mean_image(name, into.notices, look);
  const FrameShape shape = mean.image.shape;
  if (shape != into.source.shape) {
    const bool transposed = FrameShape{shape.columns, shape.rows} == into.source.shape;
    throw Refused("{}: the {} has the shape {} but the frames of {} have {}; {}", name, role, shape.text(),
                  into.source.path, into.source.shape.text(),
                  transposed ? "it is transposed, so save it with rows and columns swapped"
                             : "use the one that was made for these frames");
  }
  for (Index row = 0; flip && row < shape.rows / 2; ++row) {
    const auto top = mean.image.values.begin() + row * shape.columns;
    std::swap_ranges(top, top + shape.columns, mean.image.values.end() - (row + 1) * shape.columns);
  }
  into.hashes[name] = checksum(std::as_bytes(std::span(mean.image.values)), mean.frames);
  into.resolved.files.insert(into.resolved.files.end(), mean.files.begin(), mean.files.end());
  return mean;
}

/// Marks the pixels that are invalid in any frame of a dark or a flat.
LookAtFrame mark_invalid(const PixelArrays& into, bool is_flat, std::vector<bool>& invalid) {
  return [&into, is_flat, &invalid](const io::Metadata& own, ByteView pixels, PixelType type) {
    const Index count = std::ssize(pixels) / size_of(type);
    if (count != std::ssize(invalid)) return;  // Its shape is refused afterwards.
    const kernel::Validity validity(
        type, invalid_in_correction(into.valid, into.source, into.detector, {type, own.invalid, is_flat}));
    std::vector<float> values(count);
    kernel::pixels_to_floats(pixels.data(), count, validity, values.data());
    for (Index i = 0; i < count; ++i) {
      if (std::isnan(values[i])) invalid[i] = true;
    }
  };
}

/// A flat of 0, or a dark that is NaN, takes a pixel out.
void drop_invalid(PixelArrays& into, const std::vector<bool>& invalid, const std::string& name, bool is_flat,
                  std::vector<float>& image) {
  // The first release dropped only the pixels of a flat whose mean was a dummy.
  const FrameSource plain{into.source.path, into.source.shape, into.source.type};
  const auto dummies = validity_rule(into.valid, plain, &into.detector).values.dummies;
  Index dropped = 0;
  Index revised = 0;
  for (std::size_t i = 0; i < image.size(); ++i) {
    const auto is_it = [&](const auto& dummy) {
      return std::abs(image[i] - static_cast<float>(dummy.value)) <= static_cast<float>(dummy.delta);
    };
    const bool was_dropped = is_flat && std::ranges::any_of(dummies, is_it);
    if ((!invalid[i] && !was_dropped) || !std::isfinite(image[i]) || (is_flat && image[i] == 0)) continue;
    image[i] = is_flat ? 0 : NAN;
    const auto leaves_it = [&](std::optional<Index> mask) {
      return !mask || into.resolved.plan.masks[*mask][i] == 0;
    };
    if (std::ranges::none_of(into.masks_of_outputs, leaves_it)) continue;
    ++dropped;
    revised += was_dropped ? 0 : 1;
  }
  if (dropped > 0) note_masked(into, dropped, "invalid in " + name);
  if (revised > 0)
    into.resolved.identity.emplace_back(is_flat ? "invalid_flat_pixels" : "invalid_dark_pixels",
                                        fmt::format("{} are masked", revised));
}

}  // namespace

void name_arrays(Corrections& corrections, NamedArrays& arrays) {
  for (const CorrectionKind& kind : correction_kinds) {
    for (PixelMap& map : corrections.*kind.member) {
      if (!map.path.empty()) continue;
      if (std::ssize(map.values) != map.shape.pixels())
        throw Refused("the {} has {} values, but its shape is {}", kind.name, map.values.size(),
                      map.shape.text());
      map.path = fmt::format("<array {:x}>", checksum(std::as_bytes(std::span(map.values)), map.shape.rows));
      arrays[map.path] = {map.shape, std::move(map.values)};
    }
  }
}

std::optional<Index> PixelArrays::mask(std::vector<PixelMap> maps, bool with_detector_mask) {
  const auto [entry, is_new] =
      known.try_emplace({with_detector_mask ? "all masks" : "masks", names_of(maps)});
  if (!is_new) return entry->second;
  std::vector<std::uint8_t> mask;
  for (const PixelMap& map : maps) {
    join_mask(*this, read_map(*this, map.path, "mask", {}, valid.flip_masks).image.values, map.path, mask);
    if (!valid.flip_masks && lower_case(map.path).ends_with(".mask")) {
      notices.push_back(
          map.path +
          " is named as Dioptas names its masks, whose rows are reversed; if it is one, and the "
          "geometry is for the frames as they are stored, add --flip-mask");
    }
  }
  if (with_detector_mask) {
    join_mask(*this, detector.mask, "the detector model's gaps", mask);
    if (const auto& own = source.metadata.pixel_mask; own && own->shape == source.shape)
      join_mask(*this, own->values, "the file's pixel_mask", mask);
    for (const PixelMap& map : detector.corrections.masks)
      join_mask(*this, read_map(*this, map.path, "mask").image.values, map.path, mask);
    maps = maps + detector.corrections.masks;
  }
  masks_of_outputs.push_back(mask.empty() ? std::nullopt : std::optional(std::ssize(resolved.plan.masks)));
  if (mask.empty()) return std::nullopt;
  const Index left = std::ranges::count(mask, 0);
  if (left == 0) {
    throw Refused("{}: every pixel is masked; a mask holds 0 for the pixels to keep{}",
                  maps.empty() ? source.path : names_of(maps),
                  maps.empty() ? " (--no-detector-mask sets this one aside)" : "");
  }
  if (left * 10 < std::ssize(mask)) {
    notices.push_back(
        fmt::format("nearly all is masked: {} of {} pixels are left; a mask holds 0 for the pixels to keep",
                    left, mask.size()));
  }
  resolved.plan.masks.push_back(std::move(mask));
  return entry->second = std::ssize(resolved.plan.masks) - 1;
}

std::optional<Index> PixelArrays::mean(const std::vector<PixelMap>& maps, const CorrectionKind& kind) {
  if (maps.empty()) return std::nullopt;
  const auto [entry, is_new] = known.try_emplace({kind.name, names_of(maps)});
  if (!is_new) return entry->second;
  std::vector<double> sum;
  Index frames = 0;
  const bool is_flat = kind.member == &Corrections::flats;
  const bool is_measured = is_flat || kind.member == &Corrections::darks;
  std::vector<bool> invalid(source.shape.pixels());
  for (const PixelMap& map : maps) {
    io::MeanImage one = read_map(*this, map.path, kind.name,
                                 is_measured ? mark_invalid(*this, is_flat, invalid) : LookAtFrame{});
    if (kind.member == &Corrections::variance && one.frames > 1) {
      throw Refused(
          "{}: it has {} frames, but one variance image serves all frames; give one, or use another "
          "--error-model",
          map.path, one.frames);
    }
    std::vector<double>& values = one.image.values;
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = values[i] * one.frames + (sum.empty() ? 0 : sum[i]);
    sum = std::move(values);
    frames += one.frames;
  }
  std::vector<float> image(sum.size());
  std::transform(sum.begin(), sum.end(), image.begin(),
                 [frames](double value) { return static_cast<float>(value / frames); });
  if (is_measured) drop_invalid(*this, invalid, names_of(maps), is_flat, image);
  const bool divides = is_flat || kind.member == &Corrections::absorption;
  if (std::none_of(image.begin(), image.end(),
                   [divides](float value) { return std::isfinite(value) && (value != 0 || !divides); })) {
    throw Refused("{}: the {} leaves no pixel valid; check the file{}", names_of(maps), kind.name,
                  divides ? ", and that --dummy does not match it" : "");
  }
  if (is_flat && source.metadata.flat_applied)
    notices.push_back(fmt::format("{}: the detector has applied its own flat field; {} comes on top of it",
                                  source.path, maps[0].path));
  resolved.plan.images.push_back(std::move(image));
  return entry->second = std::ssize(resolved.plan.images) - 1;
}

}  // namespace ringfold::config
