// Writing NumPy's .npz: a ZIP archive of uncompressed .npy files, of any size.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/pixel_type.hpp"

namespace ringfold::io {

/// "<u2".
std::string numpy_type(PixelType type);

/// One array after another: begin(), then append() until it is full. Ends with close().
class NpzWriter {
 public:
  explicit NpzWriter(const std::string& path) : file_(path, File::Mode::create) {}

  void begin(const std::string& name, PixelType type, std::span<const Index> shape);
  /// Little-endian values in C order.
  void append(ByteView values);
  void close();

 private:
  struct Member {
    std::string name;
    Index offset = 0;
    Index bytes = 0;
    std::uint32_t crc32 = 0;
  };
  static std::string zip_header(const Member& member, bool central);
  void write(std::string_view bytes);
  void end_member();

  File file_;
  std::vector<Member> members_;
  Index size_ = 0;
  Index member_end_ = 0;
};

}  // namespace ringfold::io
