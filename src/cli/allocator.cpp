// Apart from command.cpp, which the Python module shares.
#include <malloc.h>

#include "cli/command.hpp"

namespace ringfold::cli {

void keep_freed_memory() {
#ifdef M_TRIM_THRESHOLD
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
}

}  // namespace ringfold::cli
