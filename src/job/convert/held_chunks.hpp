// A rank's compressed chunks, from the end of their task until their places in the file are known.
#pragma once

#include <map>

#include "base/file.hpp"

namespace ringfold::convert {

/// No rank waits for a slower one: what passes the budget waits in a file beside the output.
class HeldChunks {
 public:
  HeldChunks(const std::string& path, int rank, Index budget_bytes = Index{64} << 20);

  /// Takes a task's chunks, end to end. Returns the ticket for write().
  Index hold(Bytes bytes, std::vector<Index> sizes);
  void write(Index ticket, std::span<const Index> offsets);
  /// An empty buffer, which may have room already.
  Bytes spare_buffer();
  /// What was written is then on the disk. The rest is dropped.
  void close();

 private:
  struct Held {
    std::vector<Index> sizes;
    Bytes bytes;
    Range spilled{};
  };

  File file_;
  std::string spill_path_;
  Index budget_bytes_;
  std::map<Index, Held> held_;
  Index tickets_ = 0;
  Index bytes_in_memory_ = 0;
  Bytes spare_;
  File spill_;
  Index spill_end_ = 0;
  Index spilled_tasks_ = 0;
  bool has_written_ = false;
};

}  // namespace ringfold::convert
