// The layout of a result: NXazint1d and NXazint2d, and what ringfold adds. docs/output.md lists it.
#pragma once

#include <string>
#include <vector>

#include "io/h5/handle.hpp"
#include "io/results/description.hpp"
#include "io/results/stored_run.hpp"

namespace ringfold::results {

/// Refuses what cannot be stored, such as a result's name that the layout needs for itself.
void check_description(const Description& description);

std::vector<Column> columns_of(const Description& description);

/// Writes all of a result but its rows, which are all pending, and fills in the target's offsets.
void lay_out_result(const std::string& path, const Description& description, StoredRun& run);

/// The attributes of a dataset of rows, and of the status.
void label_column(hid_t dataset, const std::string& path);
void label_status(hid_t dataset);

}  // namespace ringfold::results
