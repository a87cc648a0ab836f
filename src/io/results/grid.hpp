// A map on a grid, whose cells are the means of the rows that were measured in them.
#pragma once

#include "io/results/result.hpp"

namespace ringfold::results {

/// The twin of a column in the map: a view of its rows, or for a grid the room that fill_grids() fills.
h5::Handle create_twin(const Scan& scan, Index rows, const Column& column, hid_t map,
                       const std::string& name);

/// Which row lies in which cell. Returns the names that it has taken. A map that is no grid has no cells.
std::vector<std::string> write_cells(const Scan& scan, hid_t map);
std::vector<Index> read_cells(hid_t map, Index points);

/// Writes the cells' means into a closed file whose rows are in place. It changes no metadata, and may be
/// repeated. The sources of a virtual result are found from `home`, the folder that the file is meant for.
void fill_grids(
    const std::string& path, const std::string& home, const Heartbeat& heartbeat = [] {});

/// A Result numbers the cells of a grid as further rows. A cell without a good row is -1.
std::vector<Index> cell_numbers(const Result& result);
/// The good rows behind such numbers.
std::vector<Index> rows_behind(const Result& result, std::span<const Index> numbers);
/// Result::read_rows() for cells, and for -1.
void read_cell_means(const Result& result, const Column& column, std::span<const Index> numbers,
                     PixelType type, const Result::Visit& visit);

}  // namespace ringfold::results
