#pragma once

#include <cstdint>
#include <new>
#include <vector>

namespace ringfold::codec {

template <class T>
struct CacheLineAllocator {
  using value_type = T;
  static constexpr std::align_val_t alignment{64};

  CacheLineAllocator() = default;
  template <class Other>
  explicit CacheLineAllocator(const CacheLineAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), alignment)); }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, alignment); }
  bool operator==(const CacheLineAllocator&) const = default;
};

/// Starts on a cache line, so that no vector load or store straddles two.
template <class T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

/// Asks for the cache line that lies `bytes` after `place`. That it may belong to nothing does no harm.
[[gnu::always_inline]] inline void prefetch_after(const void* place, std::uintptr_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(place) + bytes), 0, 2);
  asm volatile("");  // Or GCC finds a function that only prefetches free of effects, and drops its calls.
}

}  // namespace ringfold::codec
