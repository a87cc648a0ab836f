#include "io/formats/zarr/array.hpp"

#include <map>

#include "base/file.hpp"
#include "io/chunks/input_file.hpp"

namespace ringfold::io {
namespace {

class ZarrArray : public Array {
 public:
  ZarrArray(std::shared_ptr<ZarrStore> store, std::string prefix, ZarrMetadata metadata)
      : Array(metadata.layout),
        store_(std::move(store)),
        prefix_(std::move(prefix)),
        metadata_(std::move(metadata)),
        grid_(grid_of(layout())) {}

  Chunk locate(Index chunk) override { return value_at(place_of(chunk)); }
  void rest() override { store_->rest(); }

 protected:
  std::vector<Index> place_of(Index chunk) const { return unravel(chunk, grid_); }
  Chunk absent() const { return {.kind = Chunk::Kind::fill, .fill = metadata_.fill}; }

  Chunk value_at(std::span<const Index> place) {
    Chunk value = store_->place(prefix_ + metadata_.key(place));
    value.fill = metadata_.fill;
    return value;
  }

 private:
  std::shared_ptr<ZarrStore> store_;
  std::string prefix_;
  ZarrMetadata metadata_;
  std::vector<Index> grid_;
};

class ShardedArray final : public ZarrArray {
 public:
  ShardedArray(std::shared_ptr<ZarrStore> store, std::string prefix, const ZarrMetadata& metadata,
               ZarrShards shards)
      : ZarrArray(std::move(store), std::move(prefix), metadata), shards_(std::move(shards)) {
    for (const Index count : shards_.chunks) entries_ *= count;
  }

  Chunk locate(Index chunk) override {
    std::vector<Index> place = place_of(chunk);
    Index inner = 0;
    for (std::size_t axis = 0; axis < place.size(); ++axis) {
      inner = inner * shards_.chunks[axis] + place[axis] % shards_.chunks[axis];
      place[axis] /= shards_.chunks[axis];
    }
    const Shard& shard = shard_at(place);
    if (shard.index.empty()) return absent();
    const Entry entry = shard.index[inner];
    if (entry.offset == -1 && entry.length == -1) return absent();
    if (entry.offset < 0 || entry.length < 0 || entry.offset > shard.bytes.size() - entry.length)
      throw CorruptData("the index of the shard {} points outside it", shard.file);
    return {.file = shard.file, .offset = shard.bytes.begin + entry.offset, .length = entry.length};
  }

  void rest() override {
    known_.clear();
    ZarrArray::rest();
  }

 private:
  struct Entry {
    Index offset;
    Index length;
  };
  struct Shard {
    std::string file;
    Range bytes;
    std::vector<Entry> index;  ///< Empty where the shard is absent.
  };

  const Shard& shard_at(const std::vector<Index>& place) {
    if (const auto found = known_.find(place); found != known_.end()) return found->second;
    // Tasks move through the array in order, so old indexes are seldom needed again.
    constexpr Index most_entries = Index{1} << 21;
    constexpr Index shard_overhead = 32;
    if (std::ssize(known_) * (entries_ + shard_overhead) > most_entries) known_.clear();
    return known_[place] = read_shard(value_at(place));
  }

  Shard read_shard(const Chunk& value) const {
    if (value.kind == Chunk::Kind::fill || (value.fill_if_absent && !file_exists(value.file))) return {};
    const InputFile file(value.file.empty() ? layout().address.path : value.file);
    const Range bytes{value.offset,
                      value.length == Chunk::whole_file ? file.size() : value.offset + value.length};
    Index index_bytes = entries_ * static_cast<Index>(sizeof(Entry));
    for (const codec::Step& step : shards_.index_chain)
      index_bytes += step.kind == codec::Kind::crc32c ? 4 : 0;
    if (index_bytes > bytes.size()) throw CorruptData("the shard {} is shorter than its index", file.path());

    const Bytes stored = file.read(shards_.index_at_end ? bytes.end - index_bytes : bytes.begin, index_bytes);
    std::vector<Entry> index(entries_);
    try {
      codec::decode(shards_.index_chain, 0, stored, std::as_writable_bytes(std::span(index)));
    } catch (const CorruptData& error) {
      throw CorruptData("the index of the shard {} is cut short or damaged: {}", file.path(), error.what());
    }
    return {file.path(), bytes, std::move(index)};
  }

  ZarrShards shards_;
  Index entries_ = 1;
  std::map<std::vector<Index>, Shard> known_;
};

}  // namespace

std::shared_ptr<Array> zarr_array(std::shared_ptr<ZarrStore> store, std::string prefix,
                                  ZarrMetadata metadata) {
  if (metadata.shards)
    return std::make_shared<ShardedArray>(std::move(store), std::move(prefix), metadata, *metadata.shards);
  return std::make_shared<ZarrArray>(std::move(store), std::move(prefix), std::move(metadata));
}

}  // namespace ringfold::io
