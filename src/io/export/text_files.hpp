// What the text formats share: the names of their files, and how values are spelled.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "io/export/writers.hpp"

namespace ringfold::exports {

/// The shortest text that reads back as the stored value.
std::string value_text(double value, PixelType stored);
/// A cell of a CSV table that a spreadsheet shows as this text, and does not take for a formula.
std::string text_cell(const std::string& text);

/// The first cells of a table's lines, which tell the row, its source, its place in the scan and its
/// counters.
class RowCells {
 public:
  /// Borrows the result. With `by_sector`, a row of a cake has a line for each sector.
  RowCells(const results::Result& result, bool by_sector);

  /// Whether there is anything that the number of a row does not tell.
  bool knows_scan() const { return !counters_.empty() || !result_.scan().shape.empty(); }
  const results::Sources& sources() const { return sources_; }
  std::string head() const;
  std::string line(Index row, Index sector) const;

 private:
  const results::Result& result_;
  bool by_sector_;
  results::Sources sources_;
  std::vector<results::Series> counters_;
};

/// A file for each row or each of its sectors, and the table that lists them with their counters.
class TextFiles {
 public:
  /// Refuses a name that is taken before any file is written. `sectors` is 0 for one file a row.
  TextFiles(const Export& job, std::span<const Index> rows, Index sectors);

  void write(Index row, Index sector, std::string_view text);
  /// Returns the name of the table; empty where it would tell nothing.
  std::string finish() const;

 private:
  std::string path_for(Index row, Index sector) const;
  std::string source_name(Index row) const;

  const Export& job_;
  Index sectors_;
  RowCells cells_;
  bool is_numbered_;
  std::string table_path_;
  std::string table_;
};

}  // namespace ringfold::exports
