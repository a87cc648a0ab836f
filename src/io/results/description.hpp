// Everything that a result holds beside its rows. Only the rank that opens the output needs it.
#pragma once

#include <utility>

#include "base/row_layout.hpp"

namespace ringfold::results {

struct Axis {
  std::string name;       ///< Of its dataset: "radial_axis", "azimuthal_axis", or a motor's.
  std::string long_name;  ///< NXazint knows "q", "2theta" and "azimuthal bin center".
  std::string units;
  std::vector<double> centres;
  std::vector<double> edges;  ///< May be empty.
};

/// A dataset that has no rows. Its path starts at the entry of its pattern.
struct Constant {
  std::string path;
  std::vector<Index> shape;
  std::vector<double> values;
  std::string units;
  PixelType type = PixelType::f64;  ///< In the file.
};

/// Of a column or a group, and of its twin in the map.
struct Attribute {
  std::string path;
  std::string name;
  std::string text;
};

/// Where a RowField lies in its entry: "data/I", or "peaks/a/center".
inline std::string path_of_field(const std::string& name) {
  return name.find('/') == std::string::npos ? "data/" + name : name;
}

/// One of the run's results; RowField::output counts these.
struct Pattern {
  std::string name;        ///< Empty for /entry/data, else it goes to /entry/NAME/data.
  std::vector<Axis> axes;  ///< One for each dimension of a row, slowest first.
  bool solid_angle_applied = false;
  bool polarization_applied = false;
  NamedTexts parameters;  ///< Settings of this result alone, beside Description::parameters.
  double empty = 0;       ///< The value of a bin without pixels.
  std::vector<Constant> constants{};
  std::vector<Attribute> attributes{};
};

/// `rows` consecutive rows that begin with the frames first, first + step, ... of one file.
struct Origin {
  Index file = 0;  ///< In Description::files.
  Index first = 0;
  Index step = 1;
  Index rows = 0;
};

/// Adds one more row.
inline void add_origin(std::vector<Origin>& origins, Index file, Index frame) {
  if (!origins.empty() && origins.back().file == file) {
    Origin& run = origins.back();
    if (run.rows == 1) run.step = frame - run.first;
    if (frame == run.first + run.rows * run.step) {
      ++run.rows;
      return;
    }
  }
  origins.push_back({file, frame, 1, 1});
}

/// A motor position or a counter: one value a row.
struct Series {
  std::string name;
  std::string units;
  std::vector<double> values;
};

struct Scan {
  std::vector<Index> shape;    ///< Slowest first; empty for no map. Points past the last row read as NaN.
  bool zigzag = false;         ///< Every second line was recorded backwards.
  std::vector<Axis> axes;      ///< Empty, or one for each dimension; one without centres is left out.
  std::vector<Index> cells{};  ///< For a grid, each row's point or -1. A point then has the mean of its rows.
};

/// What tells whether an earlier row still holds, when the inputs were moved or touched, or have grown.
struct InputRecord {
  /// For each row, a hash of where its frames lie: the path, size and time of their files, and their places
  /// in them. A row whose stamp is unchanged is trusted. Empty where the rows are not made from frames.
  std::vector<std::uint64_t> stamps;
  Index frames = 0;  ///< Of each detector.
  Index frames_per_row = 1;
  /// A hash of what the inputs say about all their frames, and the identity leaves to the files' times.
  std::uint64_t rules = 0;
  bool shares_chunks = false;  ///< The stored bytes of a frame then change when a frame joins its chunk.
  /// Empty, or for each row the content of its frames as they are now; 0 where they have not been read.
  std::vector<std::uint64_t> contents{};
};

struct Description {
  Index rows = 0;
  RowLayout layout;
  std::vector<Pattern> patterns;

  NamedTexts identity;  ///< See identity.hpp.
  InputRecord record;
  /// Of the sums. It is no part of the identity: another version differs by rounding alone.
  Index arithmetic_version = 1;
  /// Recorded in /entry/reduction/input: "config", "poni", "command", ...
  NamedTexts parameters;

  std::vector<std::string> files;  ///< Where the frames come from.
  std::vector<Origin> origins;     ///< In row order, covering all rows.

  double wavelength_m = 0;  ///< 0 when unknown.
  std::string instrument_name = "unknown";
  std::vector<double> monitor;  ///< One value a row, or empty.
  std::vector<Series> series;   ///< Stored in /entry/frames, and in the scan's shape in the map.
  Scan scan;
};

}  // namespace ringfold::results
