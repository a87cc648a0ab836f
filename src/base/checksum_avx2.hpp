#pragma once

#include <cstddef>

namespace ringfold {

/// XXH3_64bits_update(), compiled for AVX2. Many builds of the shared library have only SSE2, at half the
/// speed.
void add_with_avx2(void* state, const void* bytes, std::size_t count);

}  // namespace ringfold
