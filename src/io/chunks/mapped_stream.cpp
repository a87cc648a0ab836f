#include "io/chunks/mapped_stream.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "base/error.hpp"

namespace ringfold::io {

struct MappedStream::Mapping {
  std::atomic<std::byte*> begin = nullptr;  ///< Null while the entry is free.
  std::atomic<std::size_t> size = 0;
  std::atomic<bool> faulted = false;
};

namespace {

// A fixed table, since a signal handler reads it.
std::array<MappedStream::Mapping, 512> mappings;
struct sigaction previous_action;

void on_bus_error(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  const auto address = reinterpret_cast<std::uintptr_t>(fault->si_addr);
  for (MappedStream::Mapping& mapping : mappings) {
    std::byte* const begin = mapping.begin;
    if (begin == nullptr || address - reinterpret_cast<std::uintptr_t>(begin) >= mapping.size) continue;
    mapping.faulted = true;
    if (mmap(begin, mapping.size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
      return;
  }
  // Not ours: whoever handled the signal before gets it.
  sigaction(SIGBUS, &previous_action, nullptr);
  raise(SIGBUS);
}

}  // namespace

void survive_bus_errors() {
  struct sigaction action {};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &previous_action);
}

void MappedStream::open(std::shared_ptr<const InputFile> file, Index offset, Index length) {
  close();
  file->require(offset, length);
  if (length == 0) return;
  const Index lead = offset % sysconf(_SC_PAGESIZE);
  void* const pages =
      mmap(nullptr, lead + length, PROT_READ, MAP_SHARED | MAP_POPULATE, file->descriptor(), offset - lead);
  if (pages == MAP_FAILED) {
    const int code = errno;
    throw IoError(code, "cannot map " + file->path() + " (--read pread needs no mapping)");
  }
  for (Mapping& mapping : mappings) {
    std::byte* free = nullptr;
    if (!mapping.begin.compare_exchange_strong(free, static_cast<std::byte*>(pages))) continue;
    mapping.faulted = false;
    mapping.size = lead + length;
    mapping_ = &mapping;
    file_ = std::move(file);
    start_ = offset;
    bytes_ = {mapping.begin + lead, static_cast<std::size_t>(length)};
    return;
  }
  munmap(pages, lead + length);
  throw Failed("too many ranges are mapped at once; use --read pread");
}

void MappedStream::close() {
  if (mapping_ == nullptr) return;
  munmap(mapping_->begin, mapping_->size.exchange(0));
  mapping_->begin = nullptr;
  mapping_ = nullptr;
  file_.reset();
  bytes_ = {};
}

bool MappedStream::has_faulted() const { return mapping_ != nullptr && mapping_->faulted; }

void MappedStream::verify() const {
  if (mapping_ == nullptr) return;
  file_->require(start_, size());  // The rest of a cut page reads as zeros with no signal.
  if (mapping_->faulted) throw IoError(EIO, "cannot read " + file_->path() + " through its mapping");
}

ByteView MappedStream::window(Index offset, Index /*at_least*/) {
  if (offset >= size() || mapping_->faulted) verify();
  return offset < size() ? bytes_.subspan(offset) : ByteView{};
}

}  // namespace ringfold::io
