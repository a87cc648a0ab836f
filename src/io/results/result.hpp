// Reading one of the patterns of a result, for those who plot or export it.
#pragma once

#include "io/h5/handle.hpp"
#include "io/results/description.hpp"
#include "io/results/target.hpp"

namespace ringfold::results {

class Result {
 public:
  /// An empty `name` picks the default pattern. Throws Refused, also where a run has not produced the file
  /// yet.
  Result(const std::string& path, const std::string& name);

  const std::string& path() const { return path_; }
  /// "out.h5", or "out.h5: sector_0".
  std::string title() const;
  Index rows() const { return std::ssize(status_); }
  RowStatus status(Index row) const { return status_[row]; }
  const Pattern& pattern() const { return pattern_; }
  double wavelength_m() const { return wavelength_m_; }  ///< NaN when unknown.

  /// Has a shape only where the result has a map. Its axes have no centres where no motor is known.
  const Scan& scan() const { return scan_; }

  /// I first. Their paths are in the file; file_name_of() gives "I" or "I_errors".
  const std::vector<Column>& columns() const { return columns_; }
  /// Null where it was not stored.
  const Column* find(const std::string& name) const;

  /// Hands over the rows in the order given, a few megabytes at a time, as values of `type`.
  using Visit = std::function<void(Range positions, ByteView values)>;
  void read_rows(const Column& column, std::span<const Index> rows, PixelType type, const Visit& visit) const;
  /// The same, one row at a time, as doubles.
  void for_each_row(const Column& column, std::span<const Index> rows,
                    const std::function<void(Index position, std::span<const double> values)>& visit) const;
  std::vector<double> row(const Column& column, Index row) const;

  /// For each point of the scan in C order, the row that was recorded there; -1 where there is none.
  std::vector<Index> rows_by_point() const;

 private:
  std::string path_;
  h5::Handle file_;
  Pattern pattern_;
  Scan scan_;
  std::vector<Column> columns_;
  std::vector<RowStatus> status_;
  double wavelength_m_ = 0;
};

/// "q", and "q (1/nm)".
std::string axis_name(const Axis& axis);
std::string axis_label(const Axis& axis);
/// Empty where the axis has fewer than two points, or one lies over a quarter of a step from an even grid.
std::optional<double> even_step(const Axis& axis);

}  // namespace ringfold::results
