// Makes one of the calls that change files under FAULT_FOLDER go wrong. faults.py describes the settings.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>

namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define REAL(name) reinterpret_cast<decltype(&::name)>(::dlsym(RTLD_NEXT, #name))

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Lives in a file that all ranks map, so the calls of a whole job are numbered in one sequence.
struct Counters {
  std::atomic<std::int64_t> calls;
  std::atomic<std::int64_t> faults;
  std::array<char, 4096> first_struck;
};

Counters& counters() {
  static auto* const shared = [] {
    const int descriptor = ::open(setting("FAULT_COUNTERS").c_str(), O_RDWR | O_CLOEXEC);
    void* memory = ::mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED) std::abort();
    return static_cast<Counters*>(memory);
  }();
  return *shared;
}

std::string path_of(int descriptor) {
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  return ::readlink(link.c_str(), path.data(), path.size() - 1) > 0 ? path.data() : "";
}

void kill_self_after(long microseconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer{};
  const itimerspec when{{}, {microseconds / 1'000'000, microseconds % 1'000'000 * 1000 + 1}};
  if (::timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) std::abort();
  ::timer_settime(timer, 0, &when, nullptr);
}

bool is_watched(const std::string& path) {
  const std::string folder = setting("FAULT_FOLDER");
  return !folder.empty() && path.starts_with(folder);
}

/// `whole` makes the real call, `half` half of it; `size` is what a write that is lost pretends to have done.
template <class Whole, class Half>
auto intercept(const std::string& name, const std::string& path, Whole whole, Half half, ssize_t size)
    -> decltype(whole()) {
  const std::string text = name + " " + path + "$";
  if (!is_watched(path) || text.find(setting("FAULT_MATCH")) == std::string::npos) return whole();
  const std::string kind = setting("FAULT_KIND");
  const std::int64_t call = counters().calls++;
  const std::int64_t at = std::atoll(setting("FAULT_AT").c_str());
  const bool needs_space = name != "remove";
  const bool lasts = kind == "full" || kind == "quota" || kind == "eio" || kind == "lose" || kind == "hang";
  if (kind == "none" || (lasts ? call < at || !needs_space : call != at)) return whole();
  auto& first_struck = counters().first_struck;
  if (counters().faults++ == 0) text.copy(first_struck.data(), first_struck.size());
  if (kind == "tear") half();
  if (kind == "kill" || kind == "tear") ::raise(SIGKILL);
  if (kind == "kill-later") kill_self_after(std::atol(setting("FAULT_MICROSECONDS").c_str()));
  if (kind == "freeze") ::raise(SIGSTOP);
  if (kind == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
  if (kind == "interrupt") ::raise(SIGUSR1);
  if (kind == "kill-later" || kind == "freeze" || kind == "interrupt") return whole();
  if (kind == "short") return half();
  if (kind == "lose") return size != 0 ? size : whole();
  errno = kind == "quota" ? EDQUOT : kind == "eio" || kind == "eio-once" ? EIO : ENOSPC;
  return -1;
}

template <class Whole>
auto intercept(const std::string& name, const std::string& path, Whole whole) {
  return intercept(name, path, whole, whole, 0);
}

}  // namespace

extern "C" {

ssize_t pwrite(int descriptor, const void* data, size_t size, off_t offset) {
  return intercept(
      "write", path_of(descriptor), [&] { return REAL(pwrite)(descriptor, data, size, offset); },
      [&] { return REAL(pwrite)(descriptor, data, (size + 1) / 2, offset); }, static_cast<ssize_t>(size));
}

ssize_t pwrite64(int descriptor, const void* data, size_t size, off64_t offset) {
  return pwrite(descriptor, data, size, offset);
}

ssize_t pwritev(int descriptor, const iovec* pieces, int count, off_t offset) {
  size_t size = 0;
  for (int index = 0; index < count; ++index) size += pieces[index].iov_len;
  return intercept(
      "write", path_of(descriptor), [&] { return REAL(pwritev)(descriptor, pieces, count, offset); },
      [&] { return REAL(pwrite)(descriptor, pieces[0].iov_base, (pieces[0].iov_len + 1) / 2, offset); },
      static_cast<ssize_t>(size));
}

ssize_t write(int descriptor, const void* data, size_t size) {
  static const auto real = REAL(write);
  if (descriptor <= STDERR_FILENO) return real(descriptor, data, size);  // Signal handlers come this way.
  return intercept(
      "write", path_of(descriptor), [&] { return real(descriptor, data, size); },
      [&] { return real(descriptor, data, (size + 1) / 2); }, static_cast<ssize_t>(size));
}

int ftruncate(int descriptor, off_t size) noexcept {
  return intercept("resize", path_of(descriptor), [&] { return REAL(ftruncate)(descriptor, size); });
}

int ftruncate64(int descriptor, off64_t size) noexcept { return ftruncate(descriptor, size); }

int fallocate(int descriptor, int mode, off_t offset, off_t size) {
  return intercept("resize", path_of(descriptor),
                   [&] { return REAL(fallocate)(descriptor, mode, offset, size); });
}

int fsync(int descriptor) {
  return intercept("sync", path_of(descriptor), [&] { return REAL(fsync)(descriptor); });
}

int fdatasync(int descriptor) {
  return intercept("sync", path_of(descriptor), [&] { return REAL(fdatasync)(descriptor); });
}

int rename(const char* from, const char* to) noexcept {
  return intercept("rename", to, [&] { return REAL(rename)(from, to); });
}

int mkdir(const char* path, mode_t mode) noexcept {
  return intercept("mkdir", path, [&] { return REAL(mkdir)(path, mode); });
}

int unlink(const char* path) noexcept {
  return intercept("remove", path, [&] { return REAL(unlink)(path); });
}

int rmdir(const char* path) noexcept {
  return intercept("remove", path, [&] { return REAL(rmdir)(path); });
}

ssize_t pread(int descriptor, void* into, size_t size, off_t offset) {
  static const auto real = REAL(pread);
  static const std::string delay = setting("FAULT_READ_MICROSECONDS");
  if (!delay.empty() && is_watched(path_of(descriptor))) {
    ++counters().faults;
    std::this_thread::sleep_for(std::chrono::microseconds(std::stol(delay)));
  }
  return real(descriptor, into, size, offset);
}

int statvfs(const char* path, struct statvfs* found) noexcept {
  const auto real = reinterpret_cast<int (*)(const char*, struct statvfs*)>(::dlsym(RTLD_NEXT, "statvfs"));
  if (real(path, found) != 0) return -1;
  if (const std::string bytes = setting("FAULT_FREE_BYTES"); !bytes.empty() && is_watched(path)) {
    ++counters().faults;
    found->f_bavail = std::stoul(bytes) / found->f_frsize;
  }
  return 0;
}

int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  if ((command == F_OFD_SETLK || command == F_OFD_GETLK) && !setting("FAULT_NO_LOCKS").empty()) {
    errno = ENOSYS;
    return -1;
  }
  return REAL(fcntl)(descriptor, command, argument);
}

}  // extern "C"
