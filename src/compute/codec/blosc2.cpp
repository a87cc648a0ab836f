// Blosc2 through its shared library, found at run time: few systems have it, and few files need it.
#include <dlfcn.h>

#include <climits>

#include "compute/codec/steps.hpp"

namespace ringfold::codec {
namespace {

struct Library {
  int (*array_from_frame)(const void* frame, std::int64_t size, bool copy, void** array);
  int (*array_to_buffer)(const void* array, void* buffer, std::int64_t size);
  int (*free_array)(void* array);
  void* (*chunks_from_frame)(const void* frame, std::int64_t size, bool copy);
  int (*decompress_chunk)(void* chunks, std::int64_t number, void* buffer, std::int32_t size);
  int (*free_chunks)(void* chunks);
};

template <class Function>
bool find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

std::optional<Library> load() {
  void* handle = dlopen("libblosc2.so", RTLD_NOW | RTLD_LOCAL);
  for (int version = 9; handle == nullptr && version >= 2; --version)
    handle = dlopen(fmt::format("libblosc2.so.{}", version).c_str(), RTLD_NOW | RTLD_LOCAL);
  Library calls{};
  void (*start)() = nullptr;
  if (handle == nullptr || !find(handle, "blosc2_init", start) ||
      !find(handle, "b2nd_from_cframe", calls.array_from_frame) ||
      !find(handle, "b2nd_to_cbuffer", calls.array_to_buffer) ||
      !find(handle, "b2nd_free", calls.free_array) ||
      !find(handle, "blosc2_schunk_from_buffer", calls.chunks_from_frame) ||
      !find(handle, "blosc2_schunk_decompress_chunk", calls.decompress_chunk) ||
      !find(handle, "blosc2_schunk_free", calls.free_chunks)) {
    return std::nullopt;
  }
  start();
  return calls;
}

const std::optional<Library>& library() {
  static const std::optional<Library> loaded = load();
  return loaded;
}

}  // namespace

bool has_blosc2() { return library().has_value(); }

Index decode_blosc2(const Step& /*step*/, ByteView in, Out out) {
  const std::optional<Library>& loaded = library();
  if (!loaded) throw Failed("libblosc2 is not installed on this node; add its folder to LD_LIBRARY_PATH");
  const Library& calls = *loaded;
  const Index size = std::ssize(out);
  void* array = nullptr;
  if (calls.array_from_frame(in.data(), std::ssize(in), false, &array) >= 0) {
    // The array's size is private to the library. It is `size` if that suffices and one byte less does not.
    const bool fits = calls.array_to_buffer(array, out.data(), size - 1) < 0 &&
                      calls.array_to_buffer(array, out.data(), size) >= 0;
    calls.free_array(array);
    if (!fits) throw CorruptData("it does not decode to {} bytes", size);
    return size;
  }
  // Older writers store one flat chunk in the frame.
  void* chunks = calls.chunks_from_frame(in.data(), std::ssize(in), false);
  if (chunks == nullptr) throw CorruptData("its frame header is damaged");
  const int written =
      calls.decompress_chunk(chunks, 0, out.data(), static_cast<int>(std::min<Index>(size, INT_MAX)));
  calls.free_chunks(chunks);
  if (written < 0) throw CorruptData("the library gives error {}", written);
  return written;
}

}  // namespace ringfold::codec
