#include "stack/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "base/error.hpp"

namespace ringfold::stack {
namespace {

/// What a network file system answers while a server is away.
bool is_transient(int code) {
  return code == EIO || code == EAGAIN || code == ESTALE || code == ETIMEDOUT || code == EBUSY ||
         code == ENOMEM || code == ECONNRESET || code == ESHUTDOWN;
}

/// Repeats a system call that fails transiently, waiting 10, 40, 160 and 640 ms.
template <class Call>
auto with_retries(const char* action, const std::string& path, Call call) {
  constexpr std::chrono::milliseconds longest_wait(640);
  for (std::chrono::milliseconds wait(10);;) {
    const auto result = call();
    if (result >= 0) return result;
    const int code = errno;
    if (code == EINTR) continue;
    if (!is_transient(code) || wait > longest_wait) throw IoError(code, action + path);
    std::this_thread::sleep_for(wait);
    wait *= 4;
  }
}

struct stat status_of(int descriptor, const std::string& path) {
  struct stat status {};
  with_retries("cannot examine ", path, [&] { return fstat(descriptor, &status); });
  return status;
}

[[noreturn]] void throw_cut_short(const std::string& path, Index size, Index offset, Index length) {
  throw CorruptData(path, " is cut short: it has ", size, " bytes, but ", length, " are expected at ", offset,
                    "; copy it again, or wait until it is written");
}

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  // Without O_NONBLOCK, opening a named pipe would wait for ever. Regular files ignore the flag.
  descriptor_ = with_retries("cannot open ", path_,
                             [&] { return ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK); });
  try {
    const struct stat status = status_of(descriptor_, path_);
    if (!S_ISREG(status.st_mode))
      throw IoError(S_ISDIR(status.st_mode) ? EISDIR : ESPIPE, "cannot read " + path_);
    size_ = status.st_size;
  } catch (...) {
    ::close(descriptor_);
    throw;
  }
}

InputFile::~InputFile() { ::close(descriptor_); }

bool InputFile::is_remote() const {
  // NFS, Lustre, GPFS, BeeGFS, Ceph, PanFS, WekaFS, CIFS, SMB2, FUSE.
  constexpr std::array<std::uint32_t, 10> remote{0x6969,     0x0BD00BD0, 0x47504653, 0x19830326, 0x00C36400,
                                                 0xAAD7AAEA, 0x18031977, 0xFF534D42, 0xFE534D42, 0x65735546};
  struct statfs system {};
  return fstatfs(descriptor_, &system) == 0 &&
         std::count(remote.begin(), remote.end(), static_cast<std::uint32_t>(system.f_type)) > 0;
}

void InputFile::require(Index offset, Index length) const {
  const Index size = status_of(descriptor_, path_).st_size;
  if (offset < 0 || length < 0 || offset > size || length > size - offset) {
    throw_cut_short(path_, size, offset, length);
  }
}

Index InputFile::read_some(Index offset, std::span<std::byte> out) const {
  Index done = 0;
  while (done < std::ssize(out)) {
    const auto count = with_retries("cannot read ", path_, [&] {
      return pread(descriptor_, out.data() + done, out.size() - done, offset + done);
    });
    if (count == 0) break;
    done += count;
  }
  return done;
}

void InputFile::read(Index offset, std::span<std::byte> out) const {
  if (offset < 0 || read_some(offset, out) < std::ssize(out)) {
    throw_cut_short(path_, status_of(descriptor_, path_).st_size, offset, std::ssize(out));
  }
}

Bytes InputFile::read(Index offset, Index length) const {
  require(offset, length);
  Bytes bytes(length);
  read(offset, bytes);
  return bytes;
}

void InputFile::will_need(Index offset, Index length) const {
  if (length <= 0) return;
  std::byte last{};
  const iovec probe{&last, 1};
  const bool is_cached = preadv2(descriptor_, &probe, 1, offset + length - 1, RWF_NOWAIT) == 1;
  if (is_cached) return;
  // Linux cuts each request down to the device's read-ahead size, which may be as small as this.
  constexpr Index piece = 128 << 10;
  for (Index done = 0; done < length; done += piece) {
    posix_fadvise(descriptor_, offset + done, std::min(piece, length - done), POSIX_FADV_WILLNEED);
  }
}

void FileStream::open(std::shared_ptr<const InputFile> file, Index offset, Index length) {
  file_ = std::move(file);
  start_ = offset;
  length_ = length;
  held_ = {};
}

ByteView FileStream::window(Index offset, Index at_least) {
  // Sixteen streams are read in turn, and together they should leave room in a 512 KiB L2 cache.
  constexpr Index refill_bytes = 32 << 10;
  if (offset >= length_) return {};
  at_least = std::clamp<Index>(at_least, 1, length_ - offset);
  if (offset >= held_.begin && offset + at_least <= held_.end) {
    return buffer_.take(held_.size()).subspan(offset - held_.begin);
  }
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

}  // namespace ringfold::stack
