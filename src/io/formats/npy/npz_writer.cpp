#include "io/formats/npy/npz_writer.hpp"

#include <zip.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <numeric>

#include "base/error.hpp"

namespace ringfold::io {
namespace {

Bytes npy_header(PixelType type, std::span<const Index> shape) {
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': (", numpy_type(type));
  for (const Index extent : shape) text += fmt::format("{}, ", extent);
  text += ")}";
  constexpr Index prefix_bytes = 10;
  text.resize(64 * ceil_div(prefix_bytes + std::ssize(text) + 1, 64) - prefix_bytes, ' ');
  text.back() = '\n';
  text = "\x93NUMPY" +
         std::string{1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)} + text;
  const ByteView bytes = std::as_bytes(std::span(text));
  return {bytes.begin(), bytes.end()};
}

/// libzip asks for the bytes of each member while it closes the archive.
struct NpzMember {
  const NpzArray& array;
  std::exception_ptr& failure;  ///< An exception must not pass through the library.
  Index value_bytes = product(array.shape) * size_of(array.type);
  Bytes piece = npy_header(array.type, array.shape);
  Index size = std::ssize(piece) + value_bytes;
  Index used = 0;
  Index offset = 0;

  Index read(std::byte* into, Index wanted) {
    if (used == std::ssize(piece)) {
      piece = offset < value_bytes ? array.read(offset) : Bytes{};
      offset += std::ssize(piece);
      used = 0;
    }
    const Index count = std::min(wanted, std::ssize(piece) - used);
    std::copy_n(piece.begin() + std::exchange(used, used + count), count, into);
    return count;
  }

  static zip_int64_t answer(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    NpzMember& member = *static_cast<NpzMember*>(self);
    if (command == ZIP_SOURCE_SUPPORTS) return ZIP_SOURCE_SUPPORTS_READABLE;
    if (command == ZIP_SOURCE_ERROR) return -1;
    if (command == ZIP_SOURCE_STAT) {
      static_cast<zip_stat_t*>(data)->size = member.size;
      static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
    }
    try {
      return command == ZIP_SOURCE_READ
                 ? member.read(static_cast<std::byte*>(data), static_cast<Index>(length))
                 : 0;
    } catch (...) {
      member.failure = std::current_exception();
      return -1;
    }
  }
};

}  // namespace

std::string numpy_type(PixelType type) {
  return fmt::format("{}{}{}", size_of(type) == 1 ? '|' : '<', name_of(type).front(), size_of(type));
}

void write_npz(const std::string& path, std::span<const NpzArray> arrays) {
  std::exception_ptr failure;
  std::deque<NpzMember> members;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) throw Failed("cannot create {}", path);
  auto check = [&](zip_int64_t status) {
    if (failure) std::rethrow_exception(failure);
    if (status < 0) throw Failed("cannot write {}: {}", path, zip_strerror(archive.get()));
    return status;
  };
  for (const NpzArray& array : arrays) {
    members.push_back({array, failure});
    zip_source_t* source = zip_source_function(archive.get(), NpzMember::answer, &members.back());
    const zip_int64_t index = check(zip_file_add(archive.get(), (array.name + ".npy").c_str(), source, 0));
    check(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0));
    check(zip_file_set_mtime(archive.get(), index, 315619200,
                             0));  // 1980, so that equal arrays give equal files.
  }
  check(zip_close(archive.get()));
  std::ignore = archive.release();
}

}  // namespace ringfold::io
