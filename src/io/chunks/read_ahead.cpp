#include "io/chunks/read_ahead.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>

#include <algorithm>

#include "base/error.hpp"

namespace ringfold::io {
namespace {

constexpr Index piece_bytes = 4 << 20;

}  // namespace

ReadAhead::~ReadAhead() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void ReadAhead::add(const std::shared_ptr<const InputFile>& file, Index offset, Index length) {
  constexpr Index largest_gap = 64 << 10;  // Frame headers and index nodes lie between chunks.
  const Index gap = offset - growing_.bytes.end;
  if (file != growing_.file || gap < 0 || gap > largest_gap) {
    flush();
    growing_ = {file, {offset, offset}};
  }
  growing_.bytes.end = offset + length;
}

void ReadAhead::flush() {
  const Request request = std::exchange(growing_, {});
  if (!request.file) return;
  const Range bytes{request.bytes.begin, std::min(request.bytes.end, request.file->size())};
  if (bytes.size() <= 0 || request.file->is_cached(bytes.end - 1)) return;
  {
    constexpr std::size_t longest_queue = 256;  // Beyond it, the reader has overtaken the oldest requests.
    const std::lock_guard lock(mutex_);
    for (Index at = bytes.begin; at < bytes.end; at += piece_bytes) {
      waiting_.emplace_back(request.file->path(), Range{at, std::min(at + piece_bytes, bytes.end)});
      if (waiting_.size() > longest_queue) waiting_.pop_front();
    }
  }
  if (!thread_.joinable()) thread_ = std::thread([this] { work(); });
  changed_.notify_one();
}

void ReadAhead::work() {
  const File nowhere = File::adopt(::open("/dev/null", O_WRONLY | O_CLOEXEC), "/dev/null");
  File file;
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    const Waiting next = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    try {
      if (file.path() != next.first) file = File(next.first);
      off_t offset = next.second.begin;
      sendfile(nowhere.descriptor(), file.descriptor(), &offset, next.second.size());  // Copies nothing.
    } catch (const std::exception&) {
      file = File();
    }
  }
}

}  // namespace ringfold::io
