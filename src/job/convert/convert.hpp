// Any source to HDF5 or Zarr, in other chunks and with another codec.
#pragma once

#include "job/convert/stack_file.hpp"
#include "job/pass/report.hpp"

namespace ringfold::convert {

struct Conversion {
  Input input;
  Storage storage;
  Output output;
};

/// Collective; every rank has the same `conversion`.
job::Report run_convert(job::Team& team, const Conversion& conversion, const Observer& observer);

}  // namespace ringfold::convert
