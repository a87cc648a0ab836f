// The one door to POSIX files. Every failure is an IoError that names the file.
#pragma once

#include <utility>

#include "base/types.hpp"

namespace ringfold {

struct FileStatus {
  Index size = 0;
  Index modified_ns = 0;  ///< Since 1970.
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  bool is_directory = false;
  bool is_regular = false;

  bool same_file(const FileStatus& other) const { return device == other.device && inode == other.inode; }
};

/// Reads and writes are whole or they throw. Errors that a network file system may give for a moment (EIO,
/// ESTALE, ETIMEDOUT, EAGAIN) are retried for about a third of a second.
class File {
 public:
  enum class Mode {
    read,
    update,          ///< Read and write a file that exists.
    create,          ///< Read and write a new, empty file, in place of any old one.
    open_or_create,  ///< Read and write; keeps what the file holds.
  };

  File() = default;
  /// Refuses anything but a regular file, and never waits on a pipe.
  explicit File(std::string path, Mode mode = Mode::read);
  /// Takes over an open descriptor. `name` is for messages.
  static File adopt(int descriptor, std::string name);
  File(File&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    path_.swap(other.path_);
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  /// Ignores errors, so call close() on a file that was written.
  ~File();

  bool is_open() const { return descriptor_ >= 0; }
  const std::string& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  FileStatus status() const;
  Index size() const { return status().size; }

  /// Returns the bytes read: fewer than asked only where the file ends.
  Index read_some(Index offset, std::span<std::byte> into) const;
  /// Throws CorruptData where the file ends too soon.
  void read(Index offset, std::span<std::byte> into) const;
  /// Checks the range against the file's size before it allocates.
  Bytes read(Index offset, Index size) const;

  void write(Index offset, ByteView bytes);
  /// Writes the pieces end to end, in as few system calls as it can.
  void write(Index offset, std::span<const ByteView> pieces);
  void resize(Index size);
  /// Takes disk space for the whole file now, where the file system can promise it.
  void allocate();

  /// Starts writing the range to the device and does not wait, so that a later sync() is short.
  void start_sync(Index offset, Index size);
  /// Returns when the contents would survive the loss of this machine.
  void sync();
  void close();

  enum class Lock { taken, busy, unsupported };
  /// An exclusive lock that the system drops when the file is closed or its process dies.
  Lock try_lock();
  bool locked_by_another() const;

 private:
  std::string path_;
  int descriptor_ = -1;
};

/// Follows links. Empty where nothing has that name.
std::optional<FileStatus> file_status(const std::string& path);
inline bool file_exists(const std::string& path) { return file_status(path).has_value(); }

bool is_on_nfs(const std::string& path);

/// The names in a directory, sorted, without "." and "..".
std::vector<std::string> list_directory(const std::string& path);
/// "." for a bare name.
std::string directory_of(const std::string& path);
std::string file_name_of(const std::string& path);

/// These return false where there was nothing to do.
bool make_directory(const std::string& path);
bool remove_file(const std::string& path);
/// Also returns false where the directory is not empty.
bool remove_directory(const std::string& path);

/// Atomic: any reader sees the old file under `to`, or the new one.
void rename_file(const std::string& from, const std::string& to);
/// Makes the directory's new names and removals survive the loss of this machine.
void sync_directory(const std::string& path);

/// Writes under a temporary name and renames, so the file is never seen half written. Does not sync.
void replace_file(const std::string& path, ByteView bytes);
inline void replace_file(const std::string& path, std::string_view text) {
  replace_file(path, std::as_bytes(std::span(text)));
}

}  // namespace ringfold
