#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "source/source.hpp"

namespace ringfold::source {
namespace {

/// "512", "512M", "2GiB": mebibytes unless a unit follows.
Index parse_memory(const std::string& text) {
  const std::string lower = lower_case(trim(text));
  const auto digits = std::min(lower.find_first_of("kmg"), lower.size());
  const auto number = to_number(lower.substr(0, digits));
  const std::string unit = lower.substr(digits);
  const std::string rest = unit.empty() ? "" : unit.substr(1);
  const double bytes = std::ldexp(number.value_or(0), unit.starts_with('k')   ? 10
                                                      : unit.starts_with('g') ? 30
                                                                              : 20);
  if (!(bytes >= 1 && bytes < 0x1p50) || !(rest.empty() || rest == "b" || rest == "ib")) {
    throw Refused("--read-memory ", in_quotes(text), " is not a size; write it as 512M or 2G");
  }
  return static_cast<Index>(bytes);
}

}  // namespace

std::vector<Option> options() {
  return {
      {"frames", "A:B:S", "The frames to use, as a Python slice of the joined inputs (default: all)."},
      {"read", "pread|mmap|direct",
       "How workers get the bytes; direct is HDF5's direct chunk read (default: pread)."},
      {"read-memory", "SIZE", "Each rank's memory for decoded frames, such as 512M or 2G (default: 320M)."},
      {"raw", "DTYPE:ROWSxCOLS[:FILE_HEADER[:FRAME_HEADER[:FRAME_FOOTER]]]",
       "The inputs are plain binary frames; a NumPy dtype such as '<u2', and sizes in bytes."},
      {"channel", "NAME",
       "The channel of a Dectris threshold axis, by name or by number from 0 (default: the first)."},
      {"open-every-file", "",
       "Count the frames of each file of a long image series before starting, where the files differ."},
  };
}

stack::ReadOptions read_options(const Arguments& arguments) {
  stack::ReadOptions options;
  const std::string route = arguments.last("read").value_or("pread");
  if (route != "pread" && route != "mmap" && route != "direct") {
    throw Refused("--read ", in_quotes(route), " is no read route; choose pread, mmap or direct");
  }
  options.route = route == "pread"  ? stack::Route::pread
                  : route == "mmap" ? stack::Route::mmap
                                    : stack::Route::direct;
  if (const auto memory = arguments.last("read-memory")) options.memory_bytes = parse_memory(*memory);
  options.raw = arguments.last("raw").value_or("");
  options.channel = arguments.last("channel").value_or("");
  options.open_every_file = arguments.has("open-every-file");
  return options;
}

std::vector<Index> Slice::list() const {
  std::vector<Index> frames(count);
  for (Index i = 0; i < count; ++i) frames[i] = (*this)[i];
  return frames;
}

Slice parse_slice(const std::string& text, Index frames) {
  std::vector<std::optional<Index>> numbers;
  for (const std::string& word : split(text, ':')) {
    numbers.push_back(to_integer(word));
    if (numbers.size() > 3 || (!numbers.back() && !trim(word).empty()) || trim(text).empty()) {
      throw Refused("--frames ", in_quotes(text),
                    " is not a slice; write START:STOP:STEP with whole numbers, such as 0:100 or ::10");
    }
  }
  const bool is_index = numbers.size() == 1;
  numbers.resize(3);
  const Index step = std::clamp(numbers[2].value_or(1), -frames - 1, frames + 1);
  if (step == 0)
    throw Refused("--frames ", text, " has a step of 0; leave the step out, or make it 1 or more");
  const Index lowest = step > 0 ? 0 : -1;
  const Index highest = lowest + frames;
  const auto bound = [&](std::optional<Index> value, Index absent) {
    return value ? std::clamp(*value < 0 ? *value + frames : *value, lowest, highest) : absent;
  };
  const Index first = bound(numbers[0], step > 0 ? lowest : highest);
  const Index stop = bound(numbers[1], step > 0 ? highest : lowest);
  Index count = ceil_div(std::max<Index>(step > 0 ? stop - first : first - stop, 0), std::abs(step));
  if (is_index) count = numbers[0] >= -frames && numbers[0] < frames ? 1 : 0;
  if (count == 0)
    throw Refused("--frames ", text, " selects none of the ", frames, " frames; they are numbered from 0");
  return {first, step, count};
}

}  // namespace ringfold::source
