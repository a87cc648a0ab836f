// What an HDF5 file shows of a writer that is still at work, or has ended. Nothing here takes a lock.
#pragma once

#include "io/chunks/array.hpp"

namespace ringfold::io {

struct FileSigns {
  bool is_hdf5 = false;
  bool is_open = false;  ///< By a writer that is alive, or died without closing it.
  bool is_swmr = false;
  bool is_short = false;  ///< Closed, and not yet as long as it says.
};

/// One small read. Never throws.
FileSigns signs_of_file(const std::string& path);

struct DatasetSigns {
  bool can_grow = false;
  bool is_allocated_ahead = false;  ///< Its frames have their places before they are written.
  bool is_lima = false;
  bool has_end_time = false;     ///< In its entry.
  Index acquisition_frames = 0;  ///< Lima's count for all its files; 0 if there is none.
};

/// The address may also name a group. Throws Error.
DatasetSigns signs_of_dataset(const Address& address);

/// Whether the entry that the address begins with has its `end_time`. Never throws.
bool has_end_time(const Address& address);

}  // namespace ringfold::io
