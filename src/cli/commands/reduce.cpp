#include "job/reduce/reduce.hpp"

#include "cli/command.hpp"
#include "cli/stack_command.hpp"

namespace ringfold::cli {

Command reduce_command() {
  return {
      "reduce",
      "Sum and maximum images; each frame's total, centre of mass and virtual detectors",
      "INPUT[::/dataset]...",
      reduce::options(),
      {"mpirun -n 8 ringfold reduce scan_master.h5 --op sum --op max -o images.h5",
       "ringfold reduce stack.h5 --op sum --frames 41 -o frame_41.h5",
       "ringfold reduce scan.hspy --op com --annulus 0:12 --annulus 40:100 --center 127.2,130.5 -o maps.h5"},
      with_progress(reduce::run_reduce)};
}

}  // namespace ringfold::cli
