#include "compute/kernel/packed_slab.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "compute/kernel/engine.hpp"
#include "compute/simd/targets.hpp"

namespace ringfold::kernel {
namespace {

using std::uint32_t;

/// One call costs much less than a fault for each page. It is only a hint, which Linux knows since 5.14.
void take_pages_at_once([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_POPULATE_WRITE
  constexpr std::size_t page = 4096;
  if (std::align(page, page, memory, bytes) != nullptr)
    madvise(memory, bytes / page * page, MADV_POPULATE_WRITE);
#endif
}

/// A slab is a sequence of arrays, each after its length and padded to 8 bytes.
class ArrayWriter {
 public:
  template <class T>
  void add(const std::vector<T>& values) {
    arrays_.emplace_back(std::as_bytes(std::span(values)));
  }

  Bytes bytes() const {
    Index total = 0;
    for (const ByteView array : arrays_) total += 8 + 8 * ceil_div(std::ssize(array), 8);
    Bytes bytes;
    bytes.reserve(64 * ceil_div(total, 64));
    take_pages_at_once(bytes.data(), total);
    for (const ByteView array : arrays_) {
      const auto size = std::bit_cast<std::array<std::byte, 8>>(Index{std::ssize(array)});
      bytes.insert(bytes.end(), size.begin(), size.end());
      bytes.insert(bytes.end(), array.begin(), array.end());
      bytes.resize(8 * ceil_div(std::ssize(bytes), 8));
    }
    bytes.resize(64 * ceil_div(total, 64));
    return bytes;
  }

 private:
  std::vector<ByteView> arrays_;
};

template <class T>
void read_array(ByteView& bytes, std::span<const T>& array) {
  Index size = 0;
  std::memcpy(&size, bytes.data(), 8);
  array = {reinterpret_cast<const T*>(bytes.data() + 8), size / sizeof(T)};
  bytes = bytes.subspan(8 + 8 * ceil_div(size, 8));
}

constexpr auto tile_order = [] {
  std::array<std::uint16_t, tile_pixels> pixels{};
  for (Index position = 0; position < tile_pixels; ++position) pixels[position] = pixel_at(position);
  return pixels;
}();

/// An entry without weight would keep a bin from being exactly empty.
matrix::Columns without_zeros(matrix::Columns columns) {
  uint32_t kept = 0;
  for (uint32_t pixel = 1, i = 0; pixel < columns.start.size(); ++pixel) {
    for (; i < columns.start[pixel]; ++i) {
      columns.bin[kept] = columns.bin[i];
      columns.weight[kept] = columns.weight[i];
      kept += columns.weight[i] != 0 ? 1 : 0;
    }
    columns.start[pixel] = kept;
  }
  columns.bin.resize(kept);
  columns.weight.resize(kept);
  return columns;
}

std::vector<float> in_tile_order(const std::vector<float>& values) {
  const Index pixels = std::ssize(values);
  std::vector<float> ordered(ceil_div(pixels, tile_pixels) * tile_pixels);
  for (Index first = 0; first < pixels; first += tile_pixels) {
    std::array<float, tile_pixels> tile{};
    std::copy_n(&values[first], std::min(tile_pixels, pixels - first), tile.begin());
    for (Index position = 0; position < tile_pixels; ++position)
      ordered[first + position] = tile[tile_order[position]];
  }
  return ordered;
}

std::vector<std::uint8_t> pixels_in_use(const matrix::Slab& slab) {
  std::vector<std::uint8_t> used(ceil_div(slab.pixels, tile_pixels) * tile_mask_bytes);
  std::vector<std::uint8_t> flags(8 * used.size());
  for (const matrix::Columns& columns : slab.outputs) {
    const uint32_t* start = columns.start.data();
    for (std::uint8_t& flag : std::span(flags).first(slab.pixels)) {
      flag |= start[1] != start[0] ? 1 : 0;
      ++start;
    }
  }
  for (std::size_t i = 0; i < used.size(); ++i) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, &flags[8 * i], 8);
    used[i] = eight * 0x0102040810204080 >> 56;  // Gathers the lowest bit of each byte.
  }
  return used;
}

/// Up to half a count, a dark is no larger than what it leaves of any whole number.
bool has_faint_dark(const matrix::Slab& slab, const std::vector<std::uint8_t>& used) {
  for (std::size_t pixel = 0; pixel < slab.dark.size(); ++pixel) {
    if ((used[pixel / 8] >> pixel % 8 & 1) != 0 && std::abs(slab.dark[pixel]) > 0.5F) return false;
  }
  return !slab.dark.empty();
}

Range bins_in(const matrix::Columns& columns) {
  if (columns.bin.empty()) return {};
  Range bins;
  simd::vectorised([&] {
    uint32_t lowest = columns.bin[0];
    uint32_t highest = lowest;
    for (const uint32_t bin : columns.bin) {
      lowest = std::min(lowest, bin);
      highest = std::max(highest, bin);
    }
    bins = {lowest, Index{highest} + 1};
  });
  return bins;
}

class LinearPacker {
 public:
  LinearPacker(const matrix::Columns& columns, Index pixels)
      : bins_(bins_in(columns)),
        open_(bins_.size()),
        entries_(columns.bin.size()),
        column_start_(ceil_div(pixels, tile_pixels) * (tile_pixels + 1)),
        normalization_(in_tile_order(columns.normalization)),
        variance_(in_tile_order(columns.variance)) {
    std::uint16_t* start = column_start_.data();
    for (Index first = 0; first < pixels; first += tile_pixels, start += tile_pixels + 1) {
      add_tile(columns, list_tile(columns, {first, std::min(first + tile_pixels, pixels)}, start));
      tile_end_.push_back(count_);
    }
    fold();
  }

  void write(ArrayWriter& writer) const {
    writer.add(entries_);
    writer.add(tile_end_);
    writer.add(column_start_);
    writer.add(folds_);
    writer.add(slot_bin_);
    writer.add(normalization_);
    writer.add(variance_);
  }

 private:
  struct OpenSlot {
    uint32_t slot = 0;
    uint32_t room = 0;
  };

  /// Lists where in `columns` a tile's entries are, in the order of its positions, and returns how many.
  [[gnu::noinline]] uint32_t list_tile(const matrix::Columns& columns, Range pixels,
                                       std::uint16_t* column_start) {
    constexpr uint32_t step = 3;  // Few pixels have more entries, so the branch is easy to predict.
    const uint32_t* start = &columns.start[pixels.begin];
    const std::size_t room = start[pixels.size()] - start[0] + step;
    if (listed_.size() < room) listed_.resize(room);
    std::uint64_t* const listed = listed_.data();
    uint32_t count = 0;
    for (Index position = 0; position < tile_pixels; ++position) {
      column_start[position] = count;
      const Index pixel = tile_order[position];
      if (pixel >= pixels.size()) continue;
      const uint32_t size = start[pixel + 1] - start[pixel];
      const std::uint64_t first = std::uint64_t{start[pixel]} << 16 | position * Entry::scale;
      std::uint64_t* const to = listed + count;
      for (std::uint64_t i = 0; i < step; ++i) to[i] = first + (i << 16);
      if (size > step) [[unlikely]] {
        for (std::uint64_t i = step; i < size; ++i) to[i] = first + (i << 16);
      }
      count += size;
    }
    column_start[tile_pixels] = count;
    return count;
  }

  [[gnu::noinline]] void add_tile(const matrix::Columns& columns, uint32_t size) {
    const uint32_t* const bins = columns.bin.data();
    const float* const weights = columns.weight.data();
    OpenSlot* const slots = open_.data();
    const Index first_bin = bins_.begin;
    Entry* to = entries_.data() + count_;
    for (const std::uint64_t listed : std::span(listed_).first(size)) {
      const uint32_t bin = bins[listed >> 16];
      OpenSlot& open = slots[bin - first_bin];
      if (open.room == 0) [[unlikely]] {
        count_ = to - entries_.data();
        open = fresh_slot(bin);
      }
      --open.room;
      *to++ = {static_cast<std::uint16_t>(listed), static_cast<std::uint16_t>(open.slot),
               weights[listed >> 16]};
    }
    count_ = to - entries_.data();
  }

  [[gnu::noinline]] OpenSlot fresh_slot(uint32_t bin) {
    if (std::ssize(slot_bin_) - folded_ == max_slots) fold();
    slot_bin_.push_back(bin);
    return {static_cast<std::uint16_t>((std::ssize(slot_bin_) - 1 - folded_) * Entry::scale),
            entries_per_slot};
  }

  void fold() {
    for (; folded_ < std::ssize(slot_bin_); ++folded_) open_[slot_bin_[folded_] - bins_.begin] = {};
    folds_.push_back({count_, static_cast<uint32_t>(folded_)});
  }

  Range bins_;
  std::vector<OpenSlot> open_;
  std::vector<std::uint64_t>
      listed_;  ///< Each a place in the columns, and under it 16 bits of Entry::position.
  Index folded_ = 0;
  uint32_t count_ = 0;
  std::vector<Entry> entries_;
  std::vector<uint32_t> tile_end_;
  std::vector<std::uint16_t> column_start_;
  std::vector<Fold> folds_;
  std::vector<uint32_t> slot_bin_;
  std::vector<float> normalization_;
  std::vector<float> variance_;
};

class RobustPacker {
 public:
  RobustPacker(const matrix::Columns& columns, const matrix::Slab& slab)
      : dark_(&slab.dark), variance_(&columns.variance) {
    const Range range = bins_in(columns);
    std::vector<uint32_t> next(range.size() + 1);
    for (const uint32_t bin : columns.bin) ++next[bin - range.begin + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (Index i = 0; i < range.size(); ++i) {
      if (next[i + 1] > next[i]) bins_.push_back({static_cast<uint32_t>(range.begin + i), next[i + 1]});
    }
    members_.resize(next.back());
    for (uint32_t pixel = 0; pixel < slab.pixels; ++pixel) {
      for (uint32_t i = columns.start[pixel]; i < columns.start[pixel + 1]; ++i) {
        members_[next[columns.bin[i] - range.begin]++] = {pixel, columns.weight[i],
                                                          columns.normalization[pixel]};
      }
    }
  }

  void write(ArrayWriter& writer) const {
    writer.add(members_);
    writer.add(bins_);
    writer.add(*dark_);
    writer.add(*variance_);
  }

 private:
  std::vector<Member> members_;
  std::vector<BinEnd> bins_;
  const std::vector<float>* dark_;
  const std::vector<float>* variance_;
};

}  // namespace

Bytes pack_slab(const matrix::Slab& slab, std::span<const matrix::OutputRule> outputs) {
  const std::vector<std::uint8_t> used = pixels_in_use(slab);
  const std::vector<float> dark = in_tile_order(slab.dark);
  const std::vector<std::uint8_t> flags{static_cast<std::uint8_t>(has_faint_dark(slab, used))};
  // The writer borrows the packers' arrays, so they must not move.
  std::vector<LinearPacker> linear;
  std::vector<RobustPacker> robust;
  std::vector<matrix::Columns> cleaned;
  cleaned.reserve(outputs.size());
  linear.reserve(outputs.size());
  robust.reserve(outputs.size());

  ArrayWriter writer;
  writer.add(used);
  writer.add(dark);
  writer.add(flags);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const matrix::Columns& given = slab.outputs.at(i);
    const bool has_zeros = std::count(given.weight.begin(), given.weight.end(), 0.0F) > 0;
    const matrix::Columns& columns = has_zeros ? cleaned.emplace_back(without_zeros(given)) : given;
    if (outputs[i].reducer == Reducer::mean) {
      linear.emplace_back(columns, slab.pixels).write(writer);
    } else {
      robust.emplace_back(columns, slab).write(writer);
    }
  }
  return writer.bytes();
}

PackedSlab view_slab(ByteView bytes, std::span<const matrix::OutputRule> outputs) {
  const auto read = [&bytes](auto&... arrays) { (read_array(bytes, arrays), ...); };
  PackedSlab slab;
  std::span<const float> dark;
  std::span<const std::uint8_t> flags;
  read(slab.used, dark, flags);
  for (const matrix::OutputRule& output : outputs) {
    LinearColumns& linear = slab.linear.emplace_back();
    RobustRows& robust = slab.robust.emplace_back();
    if (output.reducer == Reducer::mean) {
      read(linear.entries, linear.tile_end, linear.column_start, linear.folds, linear.slot_bin,
           linear.normalization, linear.variance);
      linear.dark = dark;
      linear.has_faint_dark = flags[0] != 0;
    } else {
      read(robust.members, robust.bins, robust.dark, robust.variance);
    }
  }
  return slab;
}

}  // namespace ringfold::kernel
