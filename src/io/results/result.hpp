// Reading one output of a result, for those who plot, export or analyse it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/h5/handle.hpp"
#include "io/results/description.hpp"
#include "io/results/target.hpp"

namespace ringfold::results {

/// Row r begins with frame `index[r]` of `files[file[r]]`.
struct Sources {
  std::vector<std::string> files;
  std::vector<Index> file;
  std::vector<Index> index;
};

class RowsSoFar;

class Result {
 public:
  /// Anything includes a file of `reduce`, which has no pattern and no columns(); its values for each frame
  /// are its quantities(). It also includes an unfinished run, which ends at the last row that it has made.
  enum class Accept { patterns, anything };

  /// An empty `name` picks the default output. Throws Refused.
  Result(const std::string& path, const std::string& name, Accept accept = Accept::patterns);

  const std::string& path() const { return path_; }
  bool is_finished() const { return so_far_ == nullptr; }
  /// For what has no rows.
  hid_t file() const { return file_; }
  /// "out.h5", or "out.h5: sector_0".
  std::string title() const;
  /// The names of all outputs in the file. That of /entry/data is empty.
  const std::vector<std::string>& outputs() const { return outputs_; }
  Index rows() const { return std::ssize(status_); }
  RowStatus status(Index row) const { return status_[row]; }
  const std::vector<RowStatus>& statuses() const { return status_; }
  bool has_pattern() const { return !columns_.empty(); }
  const Pattern& pattern() const { return pattern_; }
  double wavelength_m() const { return wavelength_m_; }  ///< NaN when unknown.
  /// Whether an arm or the energy moves the pixels along the axis, so that each row has its own empty bins.
  bool rows_move() const { return rows_move_; }

  /// Refuses where one of these rows, or of all if none is given, is damaged or lost. It reads them.
  void expect_sound(std::span<const Index> rows = {}) const;

  /// Has a shape only where the result has a map. Its axes have no centres where no motor is known.
  const Scan& scan() const { return scan_; }
  /// The same, where an axis without centres gets those of a series that moves along it alone.
  Scan scan_on_motors() const;
  /// For each point of the scan in C order, the row that was recorded there; -1 where there is none.
  /// The cells of a grid have numbers from rows() on, which read_rows() takes too.
  std::vector<Index> rows_by_point() const;

  /// The motors and counters in /entry/frames.
  std::vector<Series> series() const;
  /// Empty where none was applied.
  std::vector<double> monitor() const;
  /// All that is known of each row, under distinct names: the scan's axes, the series, and the monitor.
  std::vector<Series> counters() const;
  /// Empty for a file of `reduce`.
  Sources sources() const;

  /// What has the pattern's axes, I first.
  const std::vector<Column>& columns() const { return columns_; }
  /// All else that the output has for each row, such as the parameters of a fit.
  const std::vector<Column>& quantities() const { return quantities_; }
  /// "I_errors", or "peaks/a/center".
  std::string name_of(const Column& column) const;
  std::string units_of(const Column& column) const;
  /// A column or a quantity. Null where it was not stored.
  const Column* find(const std::string& name) const;
  /// The same, but refuses with the names that there are. It also takes the whole path in the file.
  const Column& expect(const std::string& name) const;
  /// Whether it has an entry for each sector of a cake, along its first axis.
  bool has_sectors(const Column& column) const;
  /// A small dataset that has no rows, such as "peaks/a/range".
  std::vector<double> numbers(const std::string& name) const;

  /// Hands over the rows in the order given, a few megabytes at a time, as values of `type`. Row -1 is NaN.
  using Visit = std::function<void(Range positions, ByteView values)>;
  void read_rows(const Column& column, std::span<const Index> rows, PixelType type, const Visit& visit) const;
  /// The same, one row at a time, as doubles.
  void for_each_row(const Column& column, std::span<const Index> rows,
                    const std::function<void(Index position, std::span<const double> values)>& visit) const;
  std::vector<double> row(const Column& column, Index row) const;

 private:
  void open_patterns(const std::string& name);
  void open_reduction();
  std::vector<double> read_for_each_row(hid_t dataset) const;

  std::string path_;
  std::shared_ptr<RowsSoFar> so_far_;
  h5::Handle file_;
  Index described_rows_ = 0;      ///< An unfinished run describes rows that it has not made yet.
  std::string entry_ = "/entry";  ///< Or the subentry of a named output.
  std::vector<std::string> outputs_;
  Pattern pattern_;
  Scan scan_;
  std::vector<Column> columns_;
  std::vector<Column> quantities_;
  std::vector<RowStatus> status_;
  double wavelength_m_ = 0;
  bool rows_move_ = false;
};

/// Whether a command of ringfold wrote the file as its result, or a run is about to. A stack is none.
bool is_result(const std::string& path);

/// "q (1/nm)", or the bare name where there are no units.
std::string label_of(const std::string& name, const std::string& units);
/// "q", and "q (1/nm)".
std::string axis_name(const Axis& axis);
std::string axis_label(const Axis& axis);
/// The numbers of these rows.
Axis frame_axis(std::span<const Index> rows);
/// Empty where the axis has fewer than two points, or one lies over a quarter of a step from an even grid.
std::optional<double> even_step(const Axis& axis);

}  // namespace ringfold::results
