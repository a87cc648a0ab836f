#include "io/config/pixel_arrays.hpp"

#include <algorithm>
#include <cmath>

#include "base/checksum.hpp"
#include "base/text.hpp"

namespace ringfold::config {
namespace {

template <class T>
void join_mask(const std::vector<T>& values, std::vector<std::uint8_t>& mask) {
  if (values.empty()) return;
  mask.resize(values.size());
  std::transform(values.begin(), values.end(), mask.begin(), mask.begin(),
                 [](T value, std::uint8_t masked) -> std::uint8_t { return masked | (value != 0 ? 1 : 0); });
}

}  // namespace

io::MeanImage PixelArrays::read(const std::string& spec, const std::string& role) {
  io::MeanImage mean = io::read_mean_image(spec, notices_);
  const FrameShape shape = mean.image.shape;
  if (shape != input_.shape) {
    const bool transposed = FrameShape{shape.columns, shape.rows} == input_.shape;
    throw Refused("{}: the {} has the shape {} but the frames of {} have {}{}", spec, role, shape.text(),
                  input_.path, input_.shape.text(),
                  transposed ? "; it is transposed, so save it with rows and columns swapped"
                             : "; use the one that was made for these frames");
  }
  if (role == "variance" && mean.frames > 1) {
    throw Refused(
        "{}: it has {} frames, but one variance image serves all frames; give one, or use another "
        "--error-model",
        spec, mean.frames);
  }
  hashes_[spec] = checksum(std::as_bytes(std::span(mean.image.values)), mean.frames);
  return mean;
}

std::optional<Index> PixelArrays::mask(std::vector<std::string> specs, bool with_detector_mask) {
  const auto [entry, is_new] = known_.try_emplace({with_detector_mask ? "all masks" : "masks", specs});
  if (!is_new) return entry->second;
  std::vector<std::uint8_t> mask;
  if (with_detector_mask) {
    mask = detector_.mask;
    if (input_.pixel_mask && input_.pixel_mask->shape == input_.shape)
      join_mask(input_.pixel_mask->values, mask);
    specs.insert(specs.end(), detector_.files.masks.begin(), detector_.files.masks.end());
  }
  for (const std::string& spec : specs) join_mask(read(spec, "mask").image.values, mask);
  if (mask.empty()) return std::nullopt;
  if (std::find(mask.begin(), mask.end(), 0) == mask.end()) {
    throw Refused("{}: every pixel is masked; a mask holds 0 for the pixels to keep{}",
                  specs.empty() ? input_.path : join(specs, ", "),
                  specs.empty() ? " (--no-detector-mask sets this one aside)" : "");
  }
  plan_.masks.push_back(std::move(mask));
  return entry->second = std::ssize(plan_.masks) - 1;
}

/// A flat that was recorded with the detector has its gaps and dead pixels marked like any frame.
void PixelArrays::drop_dead_flat_pixels(std::vector<float>& flat) const {
  for (const matrix::InvalidValues::Dummy& dummy : invalid_.dummies) {
    const auto is_dummy = [&dummy](float value) {
      return std::abs(value - static_cast<float>(dummy.value)) <= static_cast<float>(dummy.delta);
    };
    std::replace_if(flat.begin(), flat.end(), is_dummy, 0.0F);
  }
}

std::optional<Index> PixelArrays::mean(const std::vector<std::string>& specs, const std::string& role) {
  if (specs.empty()) return std::nullopt;
  const auto [entry, is_new] = known_.try_emplace({role, specs});
  if (!is_new) return entry->second;
  std::vector<double> sum;
  Index frames = 0;
  for (const std::string& spec : specs) {
    io::MeanImage one = read(spec, role);
    std::vector<double>& values = one.image.values;
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = values[i] * one.frames + (sum.empty() ? 0 : sum[i]);
    sum = std::move(values);
    frames += one.frames;
  }
  std::vector<float> image(sum.size());
  std::transform(sum.begin(), sum.end(), image.begin(),
                 [frames](double value) { return static_cast<float>(value / frames); });
  if (role == "flat") drop_dead_flat_pixels(image);
  const bool divides = role == "flat" || role == "absorption";
  if (std::none_of(image.begin(), image.end(),
                   [divides](float value) { return std::isfinite(value) && (value != 0 || !divides); })) {
    throw Refused("{}: the {} leaves no pixel valid; check the file{}", join(specs, ", "), role,
                  divides ? ", and that --dummy does not match it" : "");
  }
  if (role == "flat" && input_.flat_applied) {
    notices_.push_back(fmt::format("{}: the detector has applied its own flat field; {} comes on top of it",
                                   input_.path, specs[0]));
  }
  plan_.images.push_back(std::move(image));
  return entry->second = std::ssize(plan_.images) - 1;
}

}  // namespace ringfold::config
