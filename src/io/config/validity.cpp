#include "io/config/validity.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "compute/kernel/validity.hpp"
#include "io/chunks/pixels.hpp"

namespace ringfold::config {
namespace {

using Dummy = matrix::InvalidValues::Dummy;

constexpr double all_ones = 4294967295;

bool is_whole(PixelType type) { return type != PixelType::f32 && type != PixelType::f64; }

Interval range_of_type(PixelType type) {
  return with_pixel_type(type, [](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    return Interval{static_cast<double>(Limits::lowest()), static_cast<double>(Limits::max())};
  });
}

/// Dectris's -2 is 65534 in uint16.
double code_in(PixelType type, double code) {
  const Interval range = range_of_type(type);
  return code < 0 && range.low == 0 ? range.high + 1 + code : code;
}

/// A code of the type `stored`, as a virtual dataset of the type `type` shows it. Nothing where it shows as
/// an honest value, or as the same code.
std::optional<double> code_through(PixelType stored, PixelType type, double code) {
  const Interval range = range_of_type(type);
  const double value = code_in(stored, code);
  if (!is_whole(stored) || value < range.low || (is_whole(type) && value == code_in(type, code)))
    return std::nullopt;
  return std::min(value, range.high);
}

std::string dummy_text(double value, double delta) {
  return delta == 0 ? number_text(value) : fmt::format("{} +- {}", number_text(value), number_text(delta));
}

void add_dummy(ValidityRule& rule, const Dummy& dummy, PixelType type, const std::string& reason) {
  rule.values.dummies.push_back(dummy);
  const double shown = dummy.wraps ? code_in(type, dummy.value) : dummy.value;
  rule.reasons.push_back(fmt::format("{} ({})", dummy_text(shown, dummy.delta), reason));
}

void add_limits(ValidityRule& rule, Interval range, const std::string& low_reason,
                const std::string& high_reason) {
  if (range.low > rule.values.valid_min) {
    rule.values.valid_min = range.low;
    rule.reasons.push_back(fmt::format("values below {} ({})", number_text(range.low), low_reason));
  }
  if (range.high < rule.values.valid_max) {
    rule.values.valid_max = range.high;
    rule.reasons.push_back(fmt::format("values above {} ({})", number_text(range.high), high_reason));
  }
}

void add_model_dummy(ValidityRule& rule, const Dummy& dummy, const FrameSource& source) {
  add_dummy(rule, dummy, source.type, "the detector model's dummy");
  for (const PixelType stored : source.metadata.invalid.stored_types) {
    if (const auto code = code_through(stored, source.type, dummy.value); code && *code != dummy.value)
      add_dummy(rule, {*code, dummy.delta, false}, source.type,
                fmt::format("that dummy in the stored {}", name_of(stored)));
  }
}

void add_declared(ValidityRule& rule, const FrameSource& source) {
  io::DeclaredInvalid declared = source.metadata.invalid;
  const auto holds_codes = [](const Dummy& dummy) {
    return dummy.wraps && dummy.value == -2 && dummy.delta >= 1;
  };
  declared.dectris_codes &= std::ranges::none_of(rule.values.dummies, holds_codes);
  declared = declared_for_type(std::move(declared), source.type);
  if (declared.dectris_codes) {
    for (const double code : {-1, -2}) rule.values.dummies.push_back({code, 0, true});
    rule.reasons.push_back(fmt::format("{:.0f} and {:.0f} (Dectris's codes)", code_in(source.type, -2),
                                       code_in(source.type, -1)));
  }
  for (const auto& dummy : declared.dummies)
    add_dummy(rule, {dummy.value, dummy.tolerance, false}, source.type, dummy.reason);
  const auto lowest = declared.lowest.value_or(io::DeclaredInvalid::Limit{-HUGE_VAL, ""});
  const auto highest = declared.highest.value_or(io::DeclaredInvalid::Limit{HUGE_VAL, ""});
  add_limits(rule, {lowest.value, highest.value}, lowest.reason, highest.reason);
}

/// `reduce` knows no model, and takes all ones for a counting detector's mark. But in 8 bits a camera's
/// direct beam reaches that too.
void add_top_of_type(ValidityRule& rule, const FrameSource& source) {
  const auto& stored = source.metadata.invalid.stored_types;
  const PixelType type = stored.size() == 1 ? stored[0] : source.type;
  const bool is_counting = source.metadata.pixel_mask || source.metadata.geometry;
  if (type == PixelType::u16 || (type == PixelType::u8 && is_counting))
    add_limits(rule, {-HUGE_VAL, range_of_type(type).high - 1}, "",
               fmt::format("the top of {}", name_of(type)));
}

/// Two rules can differ only next to one of their own numbers, or at the ends of the type.
bool agree_on(PixelType type, const matrix::InvalidValues& a, const matrix::InvalidValues& b) {
  std::vector<double> edges{range_of_type(type).low, range_of_type(type).high};
  for (const matrix::InvalidValues* rule : {&a, &b}) {
    edges.insert(edges.end(), {rule->valid_min, rule->valid_max});
    for (const Dummy& dummy : rule->dummies) {
      const double value = dummy.wraps ? code_in(type, dummy.value) : dummy.value;
      edges.insert(edges.end(), {value - dummy.delta, value, value + dummy.delta});
    }
  }
  std::vector<double> probes;
  for (const double edge : edges) {
    if (std::isfinite(edge))
      probes.insert(probes.end(), {edge - 1, edge, edge + 1, edge * 0.999, edge * 1.001});
  }
  const Index count = std::ssize(probes);
  Bytes pixels(count * size_of(type));
  io::convert_pixels(std::as_bytes(std::span(probes)).data(), PixelType::f64, pixels.data(), type, count);
  std::vector<float> by_a(count);
  std::vector<float> by_b(count);
  kernel::pixels_to_floats(pixels.data(), count, {type, a}, by_a.data());
  kernel::pixels_to_floats(pixels.data(), count, {type, b}, by_b.data());
  return std::ranges::equal(by_a, by_b, [](float x, float y) { return std::isnan(x) == std::isnan(y); });
}

}  // namespace

io::DeclaredInvalid declared_for_type(io::DeclaredInvalid declared, PixelType type) {
  for (const PixelType stored : std::exchange(declared.stored_types, {})) {
    for (const double code : {-1, -2}) {
      const auto shown = code_through(stored, type, code);
      const bool is_code = declared.dectris_codes || code_in(stored, code) == all_ones;
      if (shown && is_code)
        declared.dummies.push_back({*shown, 0, fmt::format("a code of the stored {}", name_of(stored))});
    }
  }
  declared.dectris_codes &= is_whole(type);
  return declared;
}

ValidityRule validity_rule(const ValidPixels& valid, const FrameSource& source,
                           const LoadedDetector* detector) {
  if (valid.delta_dummy < 0)
    throw Refused("--delta-dummy {:g} is negative; give 0 or more", valid.delta_dummy);
  if (valid.range && !(valid.range->low <= valid.range->high))
    throw Refused("--valid-range {:g}:{:g} holds no value; give the lower end first", valid.range->low,
                  valid.range->high);
  ValidityRule rule;
  if (!is_whole(source.type)) rule.reasons.emplace_back("values that are not finite");
  if (source.type == PixelType::u32) rule.reasons.push_back(fmt::format("{:.0f} (all bits set)", all_ones));
  if (valid.detector_range && detector != nullptr && detector->dummy)
    add_model_dummy(rule, *detector->dummy, source);
  if (valid.detector_range) add_declared(rule, source);
  if (valid.detector_range && detector == nullptr && !valid.range) add_top_of_type(rule, source);
  // What is not finite is invalid anyway.
  if (valid.dummy && std::isfinite(*valid.dummy))
    add_dummy(rule, {*valid.dummy, valid.delta_dummy, false}, source.type, "--dummy");
  if (valid.range) add_limits(rule, *valid.range, "--valid-range", "--valid-range");
  if (rule.values.valid_min > rule.values.valid_max) {
    throw Refused(
        "{}: no value is valid, since these are left out: {}; see --valid-range and --no-detector-range",
        source.path, join(rule.reasons, ", "));
  }
  return rule;
}

std::optional<std::string> revised_rule(const ValidPixels& valid, const FrameSource& source,
                                        const LoadedDetector* detector) {
  ValidPixels then = valid;
  then.detector_range = true;
  const matrix::InvalidValues before =
      validity_rule(then, {source.path, source.shape, source.type}, detector).values;
  const matrix::InvalidValues now = validity_rule(valid, source, detector).values;
  if (agree_on(source.type, before, now)) return std::nullopt;
  // Stored results hold this text, so it has no word that might be improved later.
  std::string text = fmt::format("valid from {} to {}", now.valid_min, now.valid_max);
  for (const Dummy& dummy : now.dummies)
    text += fmt::format(", not {} within {}", dummy.wraps ? code_in(source.type, dummy.value) : dummy.value,
                        dummy.delta);
  return text;
}

matrix::InvalidValues invalid_in_correction(const ValidPixels& valid, const FrameSource& source,
                                            const LoadedDetector& detector, const CorrectionImage& image) {
  FrameSource as_frames{source.path, source.shape, image.type};
  io::DeclaredInvalid& declared = as_frames.metadata.invalid = source.metadata.invalid;
  declared.dectris_codes |= image.invalid.dectris_codes;
  declared.dummies = declared.dummies + image.invalid.dummies;
  // An average that was saved as floats keeps the codes of the frames that went into it.
  declared.stored_types = image.invalid.stored_types;
  if (!is_whole(image.type))
    declared.stored_types =
        declared.stored_types + source.metadata.invalid.stored_types + std::vector{source.type};

  // A dark lies below the frames' counts, and a flat of another type has a scale of its own.
  const auto binds_below = [&](double limit) { return is_whole(image.type) && limit <= 0; };
  const bool binds_above = !image.is_flat || image.type == source.type;
  ValidPixels given = valid;
  if (given.range && !binds_below(given.range->low)) given.range->low = -HUGE_VAL;
  if (given.range && !binds_above) given.range->high = HUGE_VAL;
  if (declared.lowest && !binds_below(declared.lowest->value)) declared.lowest.reset();
  if (!binds_above) declared.highest.reset();
  if (image.invalid.lowest) declared.lowest = image.invalid.lowest;
  if (image.invalid.highest) declared.highest = image.invalid.highest;

  matrix::InvalidValues invalid = validity_rule(given, as_frames, &detector).values;
  if (!image.is_flat)
    std::erase_if(invalid.dummies, [](const Dummy& dummy) { return std::abs(dummy.value) <= dummy.delta; });
  return invalid;
}

std::string masking_text(const std::vector<std::string>& masks, const ValidityRule& rule) {
  return fmt::format(
      "masking {}; {}", masks.empty() ? "no fixed pixels, as there is no mask" : join(masks, ", "),
      rule.reasons.empty() ? "every value is valid" : "invalid in a frame: " + join(rule.reasons, ", "));
}

}  // namespace ringfold::config
