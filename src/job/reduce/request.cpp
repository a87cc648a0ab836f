#include "job/reduce/request.hpp"

#include <algorithm>
#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace ringfold::reduce {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Two numbers. An empty side is taken from `otherwise`, and refused where that is NaN.
std::array<double, 2> parse_pair(const std::string& text, char separator, const std::string& option,
                                 std::array<double, 2> otherwise = {NAN, NAN}) {
  const std::vector<std::string> sides = split(text, separator);
  for (std::size_t i = 0; i < 2; ++i) {
    if (sides.size() == 2 && !trim(sides[i]).empty()) otherwise[i] = parse_number(sides[i], option);
    if (sides.size() != 2 || std::isnan(otherwise[i])) {
      throw Refused("{} {}: give two numbers with '{}' between them", option, in_quotes(text), separator);
    }
  }
  return otherwise;
}

void read_operations(const Arguments& arguments, Request& request) {
  const std::vector<std::string> names = arguments.all("op");
  const auto has = [&](const char* name) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  request.sum = has("sum");
  request.max = has("max");
  request.frame_sum = has("frame-sum");
  request.com = has("com");
  for (const std::string& text : arguments.all("annulus")) {
    const auto [inner, outer] = parse_pair(text, ':', "--annulus", {0, infinity});
    if (inner < 0 || outer <= inner) throw Refused("--annulus {}: give radii with 0 <= inner < outer", text);
    request.annuli.push_back({inner, outer});
  }
  constexpr Index most_annuli = 256;
  limits::check(std::ssize(request.annuli), most_annuli, "--annulus: the rings");
  if (request.annuli.empty() && (has("annular") || arguments.has("center"))) {
    throw Refused("--op annular and --center need a ring; give its radii with --annulus INNER:OUTER");
  }
  if (!request.wants_images() && !request.wants_frame_values()) {
    throw Refused("say what to compute: --op sum, max, frame-sum or com, or --annulus INNER:OUTER");
  }
  const auto center = arguments.last("center");
  request.center = center ? parse_pair(*center, ',', "--center")
                          : std::array{(request.shape.rows - 1) / 2.0, (request.shape.columns - 1) / 2.0};
}

std::vector<std::uint8_t> read_masks(const Arguments& arguments, const io::StackInfo& input,
                                     Notices& notices) {
  std::vector<std::uint8_t> mask(input.shape.pixels());
  const auto add = [&](const auto& image, const std::string& name) {
    if (image.shape != input.shape) {
      throw Refused("{} is {}, but the frames are {}{}", name, image.shape.text(), input.shape.text(),
                    image.shape == FrameShape{input.shape.columns, input.shape.rows}
                        ? "; it is transposed"
                        : "; use this detector's mask");
    }
    for (std::size_t i = 0; i < mask.size(); ++i) mask[i] |= image.values[i] != 0 ? 1 : 0;
  };
  if (input.metadata.pixel_mask && !arguments.has("no-detector-mask"))
    add(*input.metadata.pixel_mask, "the pixel mask");
  for (const std::string& spec : arguments.all("mask")) add(io::read_image(spec, notices), spec);
  return mask;
}

matrix::InvalidValues read_invalid(const Arguments& arguments, const io::StackInfo& input) {
  matrix::InvalidValues invalid;
  if (const auto text = arguments.last("valid-range")) {
    const auto [low, high] = parse_pair(*text, ':', "--valid-range", {-infinity, infinity});
    if (high < low) throw Refused("--valid-range {} is empty; give the lower value first", *text);
    invalid.valid_min = low;
    invalid.valid_max = high;
    return invalid;
  }
  // Counting detectors mark a bad pixel with all ones. In 8 bits a camera's direct beam reaches that too.
  const bool counting_detector = input.metadata.pixel_mask || input.metadata.geometry;
  if (input.type == PixelType::u16) invalid.valid_max = 65534;
  if (input.type == PixelType::u8 && counting_detector) invalid.valid_max = 254;
  return invalid;
}

}  // namespace

std::vector<Option> request_options() {
  return {
      {"op", "sum|max|frame-sum|com|annular",
       "Over the frames: the sum or the maximum image. For each frame: its total, its centre of mass (row, "
       "column) "
       "or its counts in each --annulus. Repeat it to get several from one pass.",
       Option::Kind::plain, true},
      {"annulus", "INNER:OUTER",
       "A virtual detector: the pixels with INNER <= radius < OUTER. Implies --op annular.",
       Option::Kind::plain, true},
      {"center", "ROW,COLUMN",
       "The centre of the annuli; the first pixel is at 0,0. Default: the frame's middle."},
      {"mask", "FILE", "Leave out the pixels that are not zero in this image.", Option::Kind::path, true},
      {"no-detector-mask", "", "Do not apply the input's own pixel_mask."},
      {"valid-range", "MIN:MAX",
       "Leave a pixel out of the frames in which it is outside these values. Default: all but 65535 in "
       "uint16, and "
       "but 255 in a Dectris or NXmx uint8 file. NaN, and 2^32 - 1 in uint32, are always left out."},
  };
}

Request read_request(const Arguments& arguments, const io::StackInfo& input, Notices& notices) {
  Request request;
  request.shape = input.shape;
  read_operations(arguments, request);
  request.invalid = read_invalid(arguments, input);
  request.mask = read_masks(arguments, input, notices);
  return request;
}

}  // namespace ringfold::reduce
