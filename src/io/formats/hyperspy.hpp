// The groups that HyperSpy expects around a signal, in HDF5 (.hspy) or in Zarr 2 (.zspy).
#pragma once

#include "io/h5/handle.hpp"

namespace ringfold::io {

/// Point i lies at offset + i x scale, unless `positions` lists the points.
struct SignalAxis {
  std::string name;
  Index size = 0;
  bool navigate = false;
  double offset = 0;
  double scale = 1;
  std::string units{};
  std::vector<double> positions{};  ///< Only in HDF5.
};

struct Signal {
  std::string title;
  std::vector<SignalAxis> axes;  ///< In the order of the array's.
};

/// Where the caller then makes the array, from the root of the file.
inline constexpr const char* signal_array = "Experiments/signal/data";

void write_hspy_groups(hid_t file, const Signal& signal);
void write_zspy_groups(const std::string& folder, const Signal& signal);

}  // namespace ringfold::io
