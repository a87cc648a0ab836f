// The layout of a result: NXazint1d and NXazint2d, and what ringfold adds. docs/output.md lists it.
#pragma once

#include "io/h5/handle.hpp"
#include "io/results/description.hpp"
#include "io/results/stored_run.hpp"

namespace ringfold::results {

/// Refuses what cannot be stored, such as a result's name that the layout needs for itself.
void check_description(const Description& description);

std::vector<Column> columns_of(const Description& description);

/// Writes all of a result but its rows, which are all pending, and fills in the target's offsets.
void lay_out_result(const std::string& path, const Description& description, StoredRun& run);

/// Writes the motors along the scan's axes, and the `series` in the scan's shape, under names that are not
/// `taken`. Returns a name for each axis, as NXdata wants them.
std::vector<std::string> write_scan(const Scan& scan, std::span<const Series> series, hid_t axes_group,
                                    hid_t series_group, const std::vector<std::string>& taken);
/// /entry/frames for the files of other commands.
void write_row_table(hid_t file, std::span<const RowStatus> statuses, std::span<const Series> series);

/// The attributes of a dataset of rows, and of the status.
void label_column(hid_t dataset, const std::string& path);
void label_status(hid_t dataset);

}  // namespace ringfold::results
