// The small values that the other headers share.
//
//   const ringfold::FrameShape shape{2167, 2070};
//   const ringfold::Slice every_tenth{.step = 10};
//   std::cout << "ringfold " << ringfold::version() << ", frames of " << shape.text() << '\n';
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ringfold/error.hpp"

namespace ringfold {

RINGFOLD_API std::string_view version();

/// Counts frames, pixels, bins and bytes.
using Index = std::int64_t;

/// Things that the user should hear and that are not errors. The library collects them, and never prints.
using Notices = std::vector<std::string>;

enum class PixelType : std::uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64 };

struct FrameShape {
  Index rows = 0;
  Index columns = 0;

  Index pixels() const { return rows * columns; }
  std::string text() const { return std::to_string(rows) + " x " + std::to_string(columns); }
  bool operator==(const FrameShape&) const = default;
};

struct Interval {
  double low = 0;
  double high = 0;

  bool operator==(const Interval&) const = default;
};

/// As in Python: an end may be left out, and a negative one counts from the last frame.
struct Slice {
  std::optional<Index> start{};
  std::optional<Index> stop{};
  Index step = 1;

  bool operator==(const Slice&) const = default;
};

/// How a pixel is shared among the bins that it overlaps.
enum class Split { no, bbox, full };

/// Which of its two axes a result keeps.
enum class Projection {
  pattern,            ///< The radial one. The azimuthal range only selects pixels.
  map,                ///< Both: a cake, or a grazing-incidence map.
  radial_profile,     ///< The map, summed over its azimuthal bins.
  azimuthal_profile,  ///< The map, summed over its radial bins.
};

enum class ErrorModel { none, poisson, variance, azimuthal, hybrid };

/// How the pixels of a bin become one value.
enum class Reducer { mean, sigma_clip, median };

struct Polarization {
  double factor = 0;
  double offset_rad = 0;

  bool operator==(const Polarization&) const = default;
};

/// How workers get the bytes of the frames. `direct` is HDF5's direct chunk read. With `mmap`, a file that
/// shrinks while it is read raises SIGBUS, which the library leaves to its caller.
enum class ReadRoute : std::uint8_t { pread, mmap, direct };

/// How the ranks of a job write its result.
enum class WriteMode : std::uint8_t {
  subfiles,         ///< Each to files of its own, which are merged at the end.
  collective,       ///< All to one file, through parallel HDF5. This needs the MPI program.
  virtual_dataset,  ///< The subfiles stay, and the result is a view of them.
};

/// Seconds of silence after which a rank counts as stalled.
inline constexpr double default_stall_timeout = 300;

struct Progress {
  Index done = 0;      ///< Frames, in this run.
  Index total = 0;     ///< To do in this run.
  double seconds = 0;  ///< Since the first of them was begun.
};

/// How a job tells its caller what is going on. Both are called on the caller's own thread.
struct Observer {
  std::function<void(const std::string&)> notice = [](const std::string&) {};
  /// Called after every batch of frames or more often. If it throws, the job stops and can be resumed.
  std::function<void(const Progress&)> progress = [](const Progress&) {};
};

}  // namespace ringfold
