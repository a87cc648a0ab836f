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

/// One of the run's results; RowField::output counts these.
struct Pattern {
  std::string name;        ///< Empty for /entry/data, else it goes to /entry/NAME/data.
  std::vector<Axis> axes;  ///< One for each dimension of a row, slowest first.
  bool solid_angle_applied = false;
  bool polarization_applied = false;
  NamedTexts parameters;  ///< Settings of this result alone, beside Description::parameters.
  double empty = 0;       ///< The value of a bin without pixels.
};

/// `rows` consecutive rows that begin with the frames first, first + step, ... of one file.
struct Origin {
  Index file = 0;  ///< In Description::files.
  Index first = 0;
  Index step = 1;
  Index rows = 0;
};

/// A motor position or a counter: one value a row.
struct Series {
  std::string name;
  std::string units;
  std::vector<double> values;
};

struct Scan {
  std::vector<Index> shape;  ///< Slowest first; empty for no map. Points past the last row read as NaN.
  bool zigzag = false;       ///< Every second line was recorded backwards.
  std::vector<Axis> axes;    ///< Empty, or one for each dimension; one without centres is left out.
};

struct Description {
  Index rows = 0;
  RowLayout layout;
  std::vector<Pattern> patterns;

  NamedTexts identity;  ///< See identity.hpp.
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
