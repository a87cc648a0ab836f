// Include nothing else here: an inline function compiled for AVX2 could be the copy that the linker keeps.
#include "base/checksum_avx2.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#if defined(__x86_64__) && !defined(__AVX2__)
#error "This file must be compiled for AVX2."
#endif

namespace ringfold {

void add_with_avx2(void* state, const void* bytes, std::size_t count) {
  XXH3_64bits_update(static_cast<XXH3_state_t*>(state), bytes, count);
}

}  // namespace ringfold
