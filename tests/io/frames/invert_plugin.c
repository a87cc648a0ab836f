// An HDF5 filter plug-in that no one else has: filter 300 inverts every byte. It needs no HDF5 headers, so
// it loads into any version of the library.
#include <stddef.h>

static size_t invert(unsigned flags, size_t count, const unsigned* values, size_t size, size_t* capacity,
                     void** buffer) {
  for (size_t i = 0; i < size; ++i) ((unsigned char*)*buffer)[i] ^= 0xFF;
  return size;
}

static const struct {
  int version, id;
  unsigned encodes, decodes;
  const char* name;
  void *can_apply, *set_local, *filter;
} description = {1, 300, 1, 1, "invert", NULL, NULL, (void*)invert};

int H5PLget_plugin_type(void) { return 0; }
const void* H5PLget_plugin_info(void) { return &description; }
