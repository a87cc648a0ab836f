// Makes the files under NETWORK_FOLDER behave as on a network file system. network.py describes how.
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdarg>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define REAL(name) reinterpret_cast<decltype(&::name)>(::dlsym(RTLD_NEXT, #name))

constexpr off_t page_bytes = 4096;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_shared(const std::string& path) {
  const std::string folder = setting("NETWORK_FOLDER");
  return !folder.empty() && path.starts_with(folder);
}

bool is_shared(int descriptor) {
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return ::readlink(link.c_str(), path.data(), path.size() - 1) > 0 && is_shared(path.data());
}

bool is_nfs() { return setting("NETWORK_KIND") == "nfs"; }

/// What one open file has read, and what it has written but not yet sent.
class Cache {
 public:
  explicit Cache(int descriptor) : descriptor_(descriptor) {}

  ssize_t read(char* into, off_t size, off_t offset) {
    off_t done = 0;
    while (done < size) {
      const std::string& page = page_at(offset + done);
      const off_t start = (offset + done) % page_bytes;
      if (start >= std::ssize(page)) break;
      done += static_cast<off_t>(page.copy(into + done, size - done, start));
    }
    return done;
  }

  void write(std::string_view bytes, off_t offset) {
    while (!bytes.empty()) {
      const off_t start = offset % page_bytes;
      const std::string_view piece = bytes.substr(0, page_bytes - start);
      std::string& page = page_at(offset);
      page.resize(std::max(page.size(), start + piece.size()));
      page.replace(start, piece.size(), piece);
      // NFS may send the whole page, and so undo what another host has written to it since it was read.
      unsent_.emplace_back(is_nfs() ? offset - start : offset, is_nfs() ? page : piece);
      bytes.remove_prefix(piece.size());
      offset += std::ssize(piece);
    }
  }

  bool send() const {
    return std::all_of(unsent_.begin(), unsent_.end(), [&](const auto& write) {
      return REAL(pwrite)(descriptor_, write.second.data(), write.second.size(), write.first) ==
             std::ssize(write.second);
    });
  }

 private:
  std::string& page_at(off_t offset) {
    const auto [entry, is_new] = pages_.try_emplace(offset / page_bytes, page_bytes, '\0');
    std::string& page = entry->second;
    if (is_new)
      page.resize(
          std::max<ssize_t>(0, REAL(pread)(descriptor_, page.data(), page_bytes, entry->first * page_bytes)));
    return page;
  }

  int descriptor_;
  std::map<off_t, std::string> pages_;
  std::vector<std::pair<off_t, std::string>> unsent_;
};

struct Caches {
  std::mutex mutex;
  std::map<int, Cache> by_descriptor;
};

/// Never destroyed, since files are closed up to the very end.
Caches& caches() {
  static auto* const all = new Caches;
  return *all;
}

template <class Use>
ssize_t with_cache(int descriptor, Use use) {
  const std::lock_guard guard(caches().mutex);
  return use(caches().by_descriptor.try_emplace(descriptor, descriptor).first->second);
}

/// Sends what was written, and forgets what was read.
bool exchange(int descriptor) {
  if (!is_shared(descriptor)) return true;
  const std::lock_guard guard(caches().mutex);
  const auto entry = caches().by_descriptor.extract(descriptor);
  return entry.empty() || entry.mapped().send();
}

}  // namespace

extern "C" {

ssize_t pread(int descriptor, void* into, size_t size, off_t offset) {
  if (!is_shared(descriptor)) return REAL(pread)(descriptor, into, size, offset);
  return with_cache(descriptor, [&](Cache& cache) {
    return cache.read(static_cast<char*>(into), static_cast<off_t>(size), offset);
  });
}

ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  if (!is_shared(descriptor)) return REAL(pwrite)(descriptor, data, size, offset);
  return with_cache(descriptor, [&](Cache& cache) {
    cache.write({static_cast<const char*>(data), size}, offset);
    return static_cast<ssize_t>(size);
  });
}

ssize_t pread64(int descriptor, void* into, size_t size, off64_t offset) {
  return pread(descriptor, into, size, offset);
}

ssize_t pwrite64(int descriptor, const void* data, size_t size, off64_t offset) {
  return pwrite(descriptor, data, size, offset);
}

ssize_t pwritev(int descriptor, const iovec* pieces, int count, off_t offset) {
  if (!is_shared(descriptor)) return REAL(pwritev)(descriptor, pieces, count, offset);
  return with_cache(descriptor, [&](Cache& cache) {
    ssize_t done = 0;
    for (const iovec& piece : std::span(pieces, count)) {
      cache.write({static_cast<const char*>(piece.iov_base), piece.iov_len}, offset + done);
      done += static_cast<ssize_t>(piece.iov_len);
    }
    return done;
  });
}

int close(int descriptor) {
  const bool sent = exchange(descriptor);
  return REAL(close)(descriptor) == 0 && sent ? 0 : -1;
}

int fsync(int descriptor) { return exchange(descriptor) ? REAL(fsync)(descriptor) : -1; }
int fdatasync(int descriptor) { return exchange(descriptor) ? REAL(fdatasync)(descriptor) : -1; }

int ftruncate(int descriptor, off_t size) noexcept {
  return exchange(descriptor) ? REAL(ftruncate)(descriptor, size) : -1;
}

int ftruncate64(int descriptor, off64_t size) noexcept { return ftruncate(descriptor, size); }

int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if ((command == F_SETLK || command == F_SETLKW) && is_nfs() && !exchange(descriptor)) return -1;
  if ((command == F_OFD_SETLK || command == F_OFD_GETLK) && !is_nfs() && is_shared(descriptor)) {
    // Each host locks a byte of its own.
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    auto& lock = *static_cast<struct flock*>(argument);
    lock.l_start = static_cast<off_t>(std::hash<std::string_view>{}(host.data()) >> 2);
    lock.l_len = 1;
  }
  return REAL(fcntl)(descriptor, command, argument);
}

int statfs(const char* path, struct statfs* found) noexcept {
  const auto real = reinterpret_cast<int (*)(const char*, struct statfs*)>(::dlsym(RTLD_NEXT, "statfs"));
  if (real(path, found) != 0) return -1;
  std::array<char, PATH_MAX> whole{};
  if (is_nfs() && ::realpath(path, whole.data()) != nullptr && is_shared(whole.data()))
    found->f_type = NFS_SUPER_MAGIC;
  return 0;
}

int gethostname(char* name, size_t size) noexcept {
  const std::string host = setting("NETWORK_HOST");
  if (host.empty()) return REAL(gethostname)(name, size);
  name[host.copy(name, size - 1)] = '\0';
  return 0;
}

}  // extern "C"
