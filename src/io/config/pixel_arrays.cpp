#include "io/config/pixel_arrays.hpp"

#include <algorithm>
#include <cmath>

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::config {
namespace {

template <class T>
void join_mask(const std::vector<T>& values, std::vector<std::uint8_t>& mask) {
  if (values.empty()) return;
  mask.resize(values.size());
  std::transform(values.begin(), values.end(), mask.begin(), mask.begin(),
                 [](T value, std::uint8_t masked) -> std::uint8_t { return masked | (value != 0 ? 1 : 0); });
}

std::string names_of(const std::vector<PixelMap>& maps) {
  std::string names;
  for (const PixelMap& map : maps) names += (names.empty() ? "" : ", ") + map.path;
  return names;
}

io::MeanImage read_map(PixelArrays& into, const std::string& name, const char* role) {
  const auto array = into.arrays.find(name);
  io::MeanImage mean =
      array != into.arrays.end() ? io::MeanImage{array->second, 1} : io::read_mean_image(name, into.notices);
  const FrameShape shape = mean.image.shape;
  if (shape != into.source.shape) {
    const bool transposed = FrameShape{shape.columns, shape.rows} == into.source.shape;
    throw Refused("{}: the {} has the shape {} but the frames of {} have {}; {}", name, role, shape.text(),
                  into.source.path, into.source.shape.text(),
                  transposed ? "it is transposed, so save it with rows and columns swapped"
                             : "use the one that was made for these frames");
  }
  into.hashes[name] = checksum(std::as_bytes(std::span(mean.image.values)), mean.frames);
  into.resolved.files.insert(into.resolved.files.end(), mean.files.begin(), mean.files.end());
  return mean;
}

/// A flat that was recorded with the detector has its gaps and dead pixels marked like any frame.
void drop_dead_flat_pixels(const matrix::InvalidValues& invalid, std::vector<float>& flat) {
  for (const matrix::InvalidValues::Dummy& dummy : invalid.dummies) {
    const auto is_dummy = [&dummy](float value) {
      return std::abs(value - static_cast<float>(dummy.value)) <= static_cast<float>(dummy.delta);
    };
    std::replace_if(flat.begin(), flat.end(), is_dummy, 0.0F);
  }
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
  if (with_detector_mask) {
    mask = detector.mask;
    if (const auto& own = source.metadata.pixel_mask; own && own->shape == source.shape)
      join_mask(own->values, mask);
    maps.insert(maps.end(), detector.corrections.masks.begin(), detector.corrections.masks.end());
  }
  for (const PixelMap& map : maps) join_mask(read_map(*this, map.path, "mask").image.values, mask);
  if (mask.empty()) return std::nullopt;
  if (std::find(mask.begin(), mask.end(), 0) == mask.end()) {
    throw Refused("{}: every pixel is masked; a mask holds 0 for the pixels to keep{}",
                  maps.empty() ? source.path : names_of(maps),
                  maps.empty() ? " (--no-detector-mask sets this one aside)" : "");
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
  for (const PixelMap& map : maps) {
    io::MeanImage one = read_map(*this, map.path, kind.name);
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
  const bool is_flat = kind.member == &Corrections::flats;
  if (is_flat) drop_dead_flat_pixels(invalid, image);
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
