#include "job/convert/held_chunks.hpp"

#include "base/error.hpp"

namespace ringfold::convert {

HeldChunks::HeldChunks(const std::string& path, int rank, Index budget_bytes)
    : file_(path, File::Mode::update),
      spill_path_(fmt::format("{}-held-{}", path, rank)),
      budget_bytes_(budget_bytes) {}

Index HeldChunks::hold(Bytes bytes, std::vector<Index> sizes) {
  Held held{std::move(sizes), std::move(bytes)};
  if (bytes_in_memory_ > budget_bytes_ && !held.bytes.empty()) {
    if (!spill_.is_open()) {
      spill_ = File(spill_path_, File::Mode::create);
      remove_file(spill_path_);
    }
    spill_.write(spill_end_, held.bytes);
    held.spilled = {spill_end_, spill_end_ + std::ssize(held.bytes)};
    spill_end_ = held.spilled.end;
    ++spilled_tasks_;
    spare_ = std::exchange(held.bytes, {});
  }
  bytes_in_memory_ += std::ssize(held.bytes);
  held_.emplace(tickets_, std::move(held));
  return tickets_++;
}

void HeldChunks::write(Index ticket, std::span<const Index> offsets) {
  Held held = std::move(held_.at(ticket));
  held_.erase(ticket);
  bytes_in_memory_ -= std::ssize(held.bytes);
  if (held.spilled.size() > 0) {
    held.bytes = spill_.read(held.spilled.begin, held.spilled.size());
    if (--spilled_tasks_ == 0) spill_.resize(spill_end_ = 0);
  }
  ByteView rest = held.bytes;
  for (std::size_t chunk = 0; chunk < offsets.size();) {
    const Index begin = offsets[chunk];
    Index size = 0;
    while (chunk < offsets.size() && offsets[chunk] == begin + size) size += held.sizes[chunk++];
    file_.write(begin, rest.first(size));
    constexpr Index worth_starting = 256 << 10;
    if (size >= worth_starting) file_.start_sync(begin, size);
    rest = rest.subspan(size);
    has_written_ = true;
  }
  spare_ = std::move(held.bytes);
}

Bytes HeldChunks::spare_buffer() {
  spare_.clear();
  return std::exchange(spare_, {});
}

void HeldChunks::close() {
  held_.clear();
  spill_ = File();
  if (has_written_) file_.sync();
  file_.close();
}

}  // namespace ringfold::convert
