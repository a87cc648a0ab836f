#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "io/chunks/input_file.hpp"

namespace ringfold::io {

/// Gets byte ranges into the system's cache while the caller computes. A thread reads the bytes and drops
/// them. A hint would not do: parallel file systems may ignore it, and local ones block on it while the
/// disk's queue is full. Failures are left for the real read to meet.
class ReadAhead {
 public:
  ~ReadAhead();

  /// Neighbouring ranges are joined, until flush().
  void add(const std::shared_ptr<const InputFile>& file, Index offset, Index length);
  void flush();

 private:
  struct Request {
    std::shared_ptr<const InputFile> file;
    Range bytes;
  };
  /// By name, so that waiting requests hold no file open.
  using Waiting = std::pair<std::string, Range>;
  void work();

  Request growing_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Waiting> waiting_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace ringfold::io
