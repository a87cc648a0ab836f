#include "io/chunks/input_file.hpp"

#include <sys/uio.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"

namespace ringfold::io {
namespace {

bool is_on_remote_system(int descriptor) {
  if (const char* setting = std::getenv("RINGFOLD_REMOTE_FILES")) return std::string_view(setting) == "1";
  // NFS, Lustre, GPFS, BeeGFS, Ceph, PanFS, WekaFS, CIFS, SMB2, FUSE.
  constexpr std::array<std::uint32_t, 10> remote{0x6969,     0x0BD00BD0, 0x47504653, 0x19830326, 0x00C36400,
                                                 0xAAD7AAEA, 0x18031977, 0xFF534D42, 0xFE534D42, 0x65735546};
  struct statfs system {};
  return fstatfs(descriptor, &system) == 0 &&
         std::count(remote.begin(), remote.end(), static_cast<std::uint32_t>(system.f_type)) > 0;
}

}  // namespace

bool InputFile::is_remote() const {
  if (!is_remote_) is_remote_ = is_on_remote_system(descriptor());
  return *is_remote_;
}

void InputFile::require(Index offset, Index length) const {
  const Index bytes = size();
  if (offset < 0 || length < 0 || offset > bytes || length > bytes - offset) {
    throw CorruptData(
        "{} is truncated: it has {} bytes, but {} are expected at {}; copy it again, or wait until it is "
        "written",
        path(), bytes, length, offset);
  }
}

bool InputFile::is_cached(Index offset) const {
  std::byte byte{};
  const iovec probe{&byte, 1};
  return preadv2(descriptor(), &probe, 1, offset, RWF_NOWAIT) == 1;
}

void FileStream::open(std::shared_ptr<const InputFile> file, Index offset, Index length) {
  file_ = std::move(file);
  start_ = offset;
  length_ = length;
  held_ = {};
}

ByteView FileStream::window(Index offset, Index at_least) {
  // Sixteen streams are read in turn, and together they should leave room in a 512 KiB L2 cache.
  constexpr Index local_refill_bytes = 32 << 10;

  if (offset >= length_) return {};
  at_least = std::clamp<Index>(at_least, 1, length_ - offset);
  if (offset >= held_.begin && offset + at_least <= held_.end)
    return buffer_.take(held_.size()).subspan(offset - held_.begin);
  const Index refill_bytes = file_->is_remote() ? remote_refill_bytes : local_refill_bytes;
  const Index wanted = std::min(std::max(at_least, refill_bytes), length_ - offset);
  Index kept = 0;
  if (offset >= held_.begin && offset < held_.end && wanted <= buffer_.capacity()) {
    kept = held_.end - offset;
    std::byte* const bytes = buffer_.take(held_.size()).data();
    std::memmove(bytes, bytes + (offset - held_.begin), kept);
  }
  held_ = {};
  const auto bytes = buffer_.take(wanted);
  file_->read(start_ + offset + kept, bytes.subspan(kept));
  held_ = {offset, offset + wanted};
  return bytes;
}

}  // namespace ringfold::io
