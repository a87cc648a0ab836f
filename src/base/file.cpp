#include "base/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <thread>

#include "base/error.hpp"
#include "base/file_calls.hpp"

namespace ringfold {
namespace {

[[noreturn]] void fail(const char* action, const std::string& path) {
  const int code = errno;
  throw IoError(code, fmt::format("cannot {} {}", action, path));
}

bool is_transient(int code) { return code == EIO || code == ESTALE || code == ETIMEDOUT || code == EAGAIN; }

/// Repeats a call that is safe to repeat. The pauses add up to less than the second that a job has to stop.
template <class Call>
auto retried(Call call) {
  file_calls().fetch_add(1, std::memory_order_relaxed);
  std::chrono::milliseconds pause{1};
  for (;;) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno == EINTR) continue;
    if (!is_transient(errno) || pause.count() > 256) return result;
    std::this_thread::sleep_for(pause);
    pause *= 4;
  }
}

int open_flags(File::Mode mode) {
  switch (mode) {
    case File::Mode::read:
      return O_RDONLY;
    case File::Mode::update:
      return O_RDWR;
    case File::Mode::create:
      return O_RDWR | O_CREAT | O_TRUNC;
    default:
      return O_RDWR | O_CREAT;
  }
}

FileStatus status_from(const struct stat& found) {
  return {.size = found.st_size,
          .modified_ns = found.st_mtim.tv_sec * Index{1'000'000'000} + found.st_mtim.tv_nsec,
          .device = found.st_dev,
          .inode = found.st_ino,
          .is_directory = S_ISDIR(found.st_mode),
          .is_regular = S_ISREG(found.st_mode)};
}

struct flock whole_file_lock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

/// A failed sync is never retried: the kernel reports lost pages once, and then calls them clean.
bool sync_descriptor(int descriptor, int (*call)(int)) {
  while (call(descriptor) != 0) {
    if (errno != EINTR) return errno == EINVAL || errno == ENOTSUP;
  }
  return true;
}

}  // namespace

File::File(std::string path, Mode mode) {
  File opened;  // Closes the descriptor if a check below throws.
  opened.path_ = std::move(path);
  opened.descriptor_ =
      retried([&] { return ::open(opened.path_.c_str(), open_flags(mode) | O_CLOEXEC | O_NONBLOCK, 0666); });
  if (!opened.is_open()) fail(mode == Mode::create ? "create" : "open", opened.path_);
  const FileStatus found = opened.status();
  if (found.is_directory) throw IoError(EISDIR, "cannot open " + opened.path_);
  if (!found.is_regular)
    throw IoError(ESPIPE, "cannot use " + opened.path_ + ", which is not a regular file");
  *this = std::move(opened);
}

File File::adopt(int descriptor, std::string name) {
  File file;
  file.path_ = std::move(name);
  file.descriptor_ = descriptor;
  return file;
}

File::~File() {
  if (is_open()) ::close(descriptor_);
}

FileStatus File::status() const {
  struct stat found {};
  if (retried([&] { return ::fstat(descriptor_, &found); }) != 0) fail("examine", path_);
  return status_from(found);
}

Index File::read_some(Index offset, std::span<std::byte> into) const {
  Index done = 0;
  while (done < std::ssize(into)) {
    const Index count =
        retried([&] { return ::pread(descriptor_, into.data() + done, into.size() - done, offset + done); });
    if (count < 0) fail("read", path_);
    if (count == 0) break;
    done += count;
  }
  return done;
}

void File::read(Index offset, std::span<std::byte> into) const {
  if (read_some(offset, into) < std::ssize(into))
    throw CorruptData("{} is cut short: it has {} bytes, but {} are expected at offset {}", path_, size(),
                      into.size(), offset);
}

Bytes File::read(Index offset, Index size) const {
  const Index available = this->size();
  if (offset < 0 || size < 0 || offset > available || size > available - offset)
    throw CorruptData("{} is cut short: it has {} bytes, but {} are expected at offset {}", path_, available,
                      size, offset);
  Bytes bytes(size);
  read(offset, bytes);
  return bytes;
}

void File::write(Index offset, ByteView bytes) {
  while (!bytes.empty()) {
    const Index count = retried([&] { return ::pwrite(descriptor_, bytes.data(), bytes.size(), offset); });
    if (count == 0) errno = ENOSPC;
    if (count <= 0) fail("write", path_);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

void File::write(Index offset, std::span<const ByteView> pieces) {
  std::vector<iovec> vectors;
  while (!pieces.empty()) {
    const auto group = pieces.first(std::min<std::size_t>(pieces.size(), IOV_MAX));
    pieces = pieces.subspan(group.size());
    vectors.clear();
    for (const ByteView piece : group)
      vectors.push_back({const_cast<std::byte*>(piece.data()), piece.size()});
    Index written = retried(
        [&] { return ::pwritev(descriptor_, vectors.data(), static_cast<int>(group.size()), offset); });
    if (written < 0) fail("write", path_);
    for (const ByteView piece : group) {
      const Index covered = std::min(written, std::ssize(piece));
      write(offset + covered, piece.subspan(covered));  // Empty unless the call was cut short.
      written -= covered;
      offset += std::ssize(piece);
    }
  }
}

void File::resize(Index size) {
  if (retried([&] { return ::ftruncate(descriptor_, size); }) != 0) fail("resize", path_);
}

void File::allocate() {
  if (retried([&] { return ::fallocate(descriptor_, 0, 0, size()); }) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) fail("write", path_);
}

void File::start_sync(Index offset, Index size) {
  // Only a hint: the next sync() reports whatever goes wrong.
  ::sync_file_range(descriptor_, offset, size, SYNC_FILE_RANGE_WRITE);
}

void File::sync() {
  if (!sync_descriptor(descriptor_, ::fdatasync)) fail("write", path_);
}

void File::close() {
  if (is_open() && ::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail("write", path_);
}

File::Lock File::try_lock() {
  // Unlike a classic POSIX lock, this kind outlives the closing of the same file elsewhere in the process.
  struct flock lock = whole_file_lock();
  if (::fcntl(descriptor_, F_OFD_SETLK, &lock) == 0) return Lock::taken;
  return errno == EAGAIN || errno == EACCES ? Lock::busy : Lock::unsupported;
}

bool File::locked_by_another() const {
  struct flock lock = whole_file_lock();
  return ::fcntl(descriptor_, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

std::optional<FileStatus> file_status(const std::string& path) {
  struct stat found {};
  if (retried([&] { return ::stat(path.c_str(), &found); }) == 0) return status_from(found);
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  fail("examine", path);
}

bool is_on_nfs(const std::string& path) {
  constexpr long nfs_magic = 0x6969;
  struct statfs found {};
  return ::statfs(path.c_str(), &found) == 0 && found.f_type == nfs_magic;
}

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) throw IoError(error.value(), "cannot list " + path);
  std::sort(names.begin(), names.end());
  return names;
}

std::string directory_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string file_name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool make_directory(const std::string& path) {
  if (::mkdir(path.c_str(), 0777) == 0) return true;
  if (errno == EEXIST) return false;
  fail("create the folder", path);
}

bool remove_file(const std::string& path) {
  if (::unlink(path.c_str()) == 0) return true;
  if (errno == ENOENT) return false;
  fail("remove", path);
}

bool remove_directory(const std::string& path) {
  if (::rmdir(path.c_str()) == 0) return true;
  if (errno == ENOENT || errno == ENOTEMPTY || errno == EEXIST) return false;
  fail("remove", path);
}

void rename_file(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail("rename a file to", to);
}

void sync_directory(const std::string& path) {
  const int descriptor = retried([&] { return ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC); });
  if (descriptor < 0) {
    if (errno == EACCES) return;  // A drop box: writable, but not readable.
    fail("open", path);
  }
  const int code = sync_descriptor(descriptor, ::fsync) ? 0 : errno;
  ::close(descriptor);
  if (code != 0) throw IoError(code, "cannot write " + path);
}

void replace_file(const std::string& path, ByteView bytes) {
  if (const auto found = file_status(path); found && !found->is_regular)
    throw Refused("cannot write {}: it exists and is not a regular file; choose another name", path);
  const std::string temporary = fmt::format("{}.{}.tmp", path, ::getpid());
  try {
    File file(temporary, File::Mode::create);
    file.write(0, bytes);
    file.close();
    rename_file(temporary, path);
  } catch (const IoError& error) {
    ::unlink(temporary.c_str());
    throw IoError(error.code(), "cannot write " + path);
  }
}

}  // namespace ringfold
