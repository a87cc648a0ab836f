// A result's rows in other programs' formats.
#pragma once

#include "io/results/result.hpp"

namespace ringfold::exports {

struct Request {
  const results::Result& result;
  std::span<const Index> rows;  ///< Evenly spaced, and at least one.
  std::string path;
  bool overwrite = false;
};

enum class PowderFormat { xy, xye, chi };

/// A file for each row, for Rietveld programs: against 2theta in degrees unless `keep_axis`, without empty
/// bins. Returns how many rows were left out for a bad frame.
Index write_powder_files(const Request& request, PowderFormat format, bool keep_axis, Notices& notices);
/// A table for each row, of all that is stored.
void write_csv_files(const Request& request);

void write_npz(const Request& request);
void write_zarr(const Request& request);
void write_hspy(const Request& request);

}  // namespace ringfold::exports
