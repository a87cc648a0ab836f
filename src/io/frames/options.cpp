#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::io {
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
    throw Refused("--read-memory {} is not a size; write it as 512M or 2G", in_quotes(text));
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

ReadOptions read_options(const Arguments& arguments) {
  ReadOptions options;
  const std::string route = arguments.last("read").value_or("pread");
  if (route != "pread" && route != "mmap" && route != "direct") {
    throw Refused("--read {} is no read route; choose pread, mmap or direct", in_quotes(route));
  }
  options.route = route == "pread" ? Route::pread : route == "mmap" ? Route::mmap : Route::direct;
  if (const auto memory = arguments.last("read-memory")) options.memory_bytes = parse_memory(*memory);
  options.memory_is_chosen = arguments.has("read-memory");
  options.raw = arguments.last("raw").value_or("");
  options.channel = arguments.last("channel").value_or("");
  options.open_every_file = arguments.has("open-every-file");
  return options;
}

}  // namespace ringfold::io
