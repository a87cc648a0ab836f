// What any rank needs to know to write, check or merge rows. Small enough to send to all of them.
#pragma once

#include "base/pixel_type.hpp"

namespace ringfold::results {

/// Of results and of subfiles. Raise it when an older program would misread a new file.
inline constexpr Index format_version = 1;

/// The values of /entry/frames/status. Stored in files, so they never change.
enum class RowStatus : std::uint8_t {
  good = 0,
  corrupt = 1,      ///< The frame's bytes do not decode, or are cut short.
  missing = 2,      ///< Its file or chunk does not exist.
  unreadable = 3,   ///< The system could not read it.
  bad_monitor = 4,  ///< Its monitor is not above zero.
  pending = 255,    ///< Not integrated yet.
};

/// The last column of a run that reads frames: a hash of each row's frames as they are stored. It is no part
/// of a row in memory, and comes with the row's label.
inline constexpr const char* content_path = "/entry/ringfold/content";

/// One dataset with an entry for each row.
struct Column {
  std::string path;                 ///< In the result.
  PixelType type = PixelType::f32;  ///< f32 or f64; u64 for the content.
  std::vector<Index> shape;         ///< Of one row.
  Index row_offset = 0;             ///< Within a row in memory.
  Index file_offset = 0;            ///< Of row 0, in the unfinished result.

  bool is_content() const { return type == PixelType::u64; }
  Index elements() const { return product(shape); }
  Index bytes() const { return elements() * size_of(type); }
  /// The shape of a dataset that holds this many rows.
  std::vector<Index> shape_with(Index rows) const { return std::vector{rows} + shape; }
  void fields(auto& visit) { visit(path, type, shape, row_offset, file_offset); }
};

struct Target {
  std::string folder;   ///< OUTPUT.parts, which holds the subfiles and the unfinished result.
  std::string run;      ///< Begins the name of each file of this run, through all its attempts.
  std::string attempt;  ///< Keeps this job's subfile names apart from those of earlier jobs.
  std::string owner_host;
  WriteMode mode = WriteMode::subfiles;
  Index rows = 0;
  Index row_bytes = 0;
  std::vector<Column> columns;
  Index status_offset = 0;  ///< In the unfinished result.
  Index checksum_offset = 0;
  /// More rows may come. Subfiles then hold all rows, also those beyond `rows`.
  bool open_ended = false;

  bool has_content() const { return !columns.empty() && columns.back().is_content(); }
  /// A small result keeps its subfiles until it is in place, which saves all syncs but the last two.
  bool is_small() const { return rows <= (Index{8} << 20) / row_bytes; }
  std::string unfinished_path() const { return folder + "/" + run + ".partial"; }
  void fields(auto& visit) {
    visit(folder, run, attempt, owner_host, mode, rows, row_bytes, columns, status_offset, checksum_offset,
          open_ended);
  }
};

}  // namespace ringfold::results
