#include "job/convert/convert.hpp"

#include "cli/command.hpp"
#include "cli/stack_command.hpp"

namespace ringfold::cli {

Command convert_command() {
  return {"convert",
          "Rechunk and recompress any stack, to HDF5 or Zarr",
          "INPUT[::/dataset]...",
          convert::options(),
          {"mpirun -n 8 ringfold convert 'frames/*.cbf' -o stack.h5",
           "ringfold convert scan.mib --scan-shape 256,256 --chunks 8,8,256,256 --codec zstd -o scan.zspy",
           "ringfold convert scan_master.h5 --frames ::100 -o picked.h5"},
          with_progress(convert::run_convert)};
}

}  // namespace ringfold::cli
