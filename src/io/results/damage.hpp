// Whether the rows of a published result are still those that were written.
#pragma once

#include <span>
#include <string>

#include "io/results/row_writer.hpp"

namespace ringfold::results {

/// Reads `rows`, or else all, as any reader of HDF5 would, and holds them against their checksums. Returns
/// "7 of its rows are damaged or lost (0-6)", or nothing. Rows that an unfinished run has yet to make are
/// not damaged. A virtual result that was repacked into plain datasets has no checksums, and passes.
std::string find_damage(const std::string& path, std::span<const Index> rows = {});

/// Reads likewise, and hands over the rows whose checksums hold, consecutive ones together.
void visit_sound_rows(const std::string& path, std::span<const Range> rows,
                      const std::function<void(std::span<const RowLabel>, ByteView rows)>& visit);

}  // namespace ringfold::results
