#include "job/convert/hdf5_chunks.hpp"

#include "io/chunks/array.hpp"

namespace ringfold::convert {

ChunkIndex::ChunkIndex(const StackFile& file, const std::string& path, const std::string& dataset)
    : file_(file),
      grid_(io::grid_of({{path}, file.shape, file.chunk_shape, file.type})),
      places_(path, dataset),
      placed_(product(grid_)) {}

Index ChunkIndex::place(Index chunk, Index bytes) {
  Range& place = placed_[chunk];
  if (place.size() == 0) {
    std::vector<hsize_t> corner(grid_.size());
    for (Index axis = std::ssize(grid_) - 1, rest = chunk; axis >= 0; rest /= grid_[axis--])
      corner[axis] = rest % grid_[axis] * file_.chunk_shape[axis];
    const Index offset = places_.reserve(corner, bytes);
    place = {offset, offset + bytes};
    stored_bytes_ += bytes;
  }
  if (place.size() != bytes)
    throw Failed("a chunk of {} came out differently on two ranks; run the job again", file_.path);
  return place.begin;
}

Hdf5Chunks::Hdf5Chunks(job::Team& team, const std::string& path, ChunkIndex* index, bool through_root)
    : team_(team), channel_(team.open_channel()), index_(index), written_by_(index ? team.size() : 0) {
  if (!through_root) held_.emplace(path, team.rank());
}

void Hdf5Chunks::put(Index chunk, ByteView stored) {
  if (task_.chunks.empty() && held_) task_.bytes = held_->spare_buffer();
  task_.chunks.push_back(chunk);
  task_.sizes.push_back(std::ssize(stored));
  task_.bytes.insert(task_.bytes.end(), stored.begin(), stored.end());
}

Bytes Hdf5Chunks::end_task() {
  write_placed();
  Sizes task = std::exchange(task_, {});
  task.rank = held_ ? team_.rank() : -1;
  if (held_) task.ticket = held_->hold(std::exchange(task.bytes, {}), task.sizes);
  return to_wire(task);
}

void Hdf5Chunks::collect(Range items, ByteView result) {
  auto task = from_wire<Sizes>(result);
  if (task.rank < 0) {
    task.rank = 0;
    task.ticket = held_.value().hold(std::exchange(task.bytes, {}), task.sizes);
  }
  early_.emplace(items.begin, std::pair(items, std::move(task)));
  while (const auto next = early_.extract(next_item_)) {
    const auto& [range, sizes] = next.mapped();
    Places places{sizes.ticket};
    for (std::size_t i = 0; i < sizes.chunks.size(); ++i)
      places.offsets.push_back(index_->place(sizes.chunks[i], sizes.sizes[i]));
    if (sizes.rank == 0) {
      held_.value().write(places.ticket, places.offsets);
    } else {
      team_.send(channel_, sizes.rank, to_wire(places));
    }
    written_by_[sizes.rank].push_back(range);
    next_item_ = range.end;
  }
}

void Hdf5Chunks::write_placed() {
  while (const auto message = team_.receive(channel_)) {
    const auto places = from_wire<Places>(message->bytes);
    if (places.ticket < 0) {
      ended_ = true;
    } else {
      held_.value().write(places.ticket, places.offsets);
    }
  }
}

void Hdf5Chunks::finish() {
  if (team_.is_root()) {
    for (int rank = 1; rank < team_.size(); ++rank) team_.send(channel_, rank, to_wire(Places{}));
    ended_ = true;
  }
  for (job::WakingClock waited(team_); write_placed(), !ended_; waited.back_off()) {
    if (waited.seconds() > team_.timeout)
      throw Failed("{} has stalled. Check that host, or raise --stall-timeout", team_.name_of(0));
  }
  if (held_) held_->close();
}

}  // namespace ringfold::convert
