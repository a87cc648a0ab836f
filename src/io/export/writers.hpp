// The writers behind export_result().
#pragma once

#include <span>

#include "io/export/exports.hpp"
#include "io/results/guard.hpp"
#include "io/results/result.hpp"

namespace ringfold::exports {

/// A request whose result is open, and whose rows are chosen and checked.
struct Export {
  const Request& request;
  const results::Result& result;
  std::vector<Index> rows;  ///< At least one.

  results::Destination destination(const std::string& path) const {
    return {path, request.overwrite || (request.claim && request.claim(path)), {result.path()}};
  }
  /// Whether the rows are a whole scan, and so keep its shape.
  bool is_whole_scan() const;
};

void write_npz(const Export& job);
void write_zarr(const Export& job);
void write_hspy(const Export& job);
void write_quantities(const Export& job);

/// These write a file for each row, and a table of counters. They note in the summary what they did.
void write_curves(const Export& job, Summary& summary, Notices& notices);
void write_csv_files(const Export& job, Summary& summary);

/// The values at these rows, or in these cells of a grid; NaN for row -1.
std::vector<double> values_at(const results::Scan& scan, const results::Series& series,
                              std::span<const Index> rows);

}  // namespace ringfold::exports
