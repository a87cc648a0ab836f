#include "compute/kernel/packed_slab.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "compute/kernel/engine.hpp"

namespace ringfold::kernel {
namespace {

using std::uint32_t;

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
    Bytes bytes(64 * ceil_div(total, 64));
    std::byte* to = bytes.data();
    for (const ByteView array : arrays_) {
      const Index size = std::ssize(array);
      std::memcpy(to, &size, 8);
      if (size > 0) std::memcpy(to + 8, array.data(), size);
      to += 8 + 8 * ceil_div(size, 8);
    }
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

std::vector<float> in_tile_order(const std::vector<float>& values) {
  const Index pixels = std::ssize(values);
  std::vector<float> ordered(ceil_div(pixels, tile_pixels) * tile_pixels);
  for (Index first = 0; first < pixels; first += tile_pixels) {
    for (Index position = 0; position < tile_pixels; ++position) {
      const Index pixel = first + pixel_at(position);
      if (pixel < pixels) ordered[first + position] = values[pixel];
    }
  }
  return ordered;
}

std::vector<std::uint8_t> pixels_in_use(const matrix::Slab& slab) {
  std::vector<std::uint8_t> used(ceil_div(slab.pixels, tile_pixels) * tile_mask_bytes);
  for (const matrix::Columns& columns : slab.outputs) {
    const uint32_t* start = columns.start.data();
    for (Index first = 0; first < slab.pixels; first += 8) {
      int bits = 0;
      for (Index i = std::min<Index>(slab.pixels - first, 8); i-- > 0;) {
        bits = 2 * bits + int{start[first + i + 1] > start[first + i]};
      }
      used[first / 8] |= bits;
    }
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
  uint32_t lowest = columns.bin[0];
  uint32_t highest = lowest;
  for (const uint32_t bin : columns.bin) {
    lowest = std::min(lowest, bin);
    highest = std::max(highest, bin);
  }
  return {lowest, Index{highest} + 1};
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
    for (Index first = 0; first < pixels; first += tile_pixels) {
      const uint32_t tile_start = count_;
      for (Index position = 0; position < tile_pixels; ++position) {
        *start++ = count_ - tile_start;
        const Index pixel = first + pixel_at(position);
        if (pixel >= pixels) continue;
        for (uint32_t i = columns.start[pixel]; i < columns.start[pixel + 1]; ++i) {
          if (columns.weight[i] != 0) add(position, columns.bin[i], columns.weight[i]);
        }
      }
      *start++ = count_ - tile_start;
      tile_end_.push_back(count_);
    }
    fold();
    entries_.resize(count_);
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
    std::uint16_t slot = 0;
    std::uint16_t room = 0;
  };

  void add(Index position, uint32_t bin, float weight) {
    OpenSlot& open = open_[bin - bins_.begin];
    if (open.room == 0) {
      if (std::ssize(slot_bin_) - folded_ == max_slots) fold();
      open = {static_cast<std::uint16_t>((std::ssize(slot_bin_) - folded_) * Entry::scale), entries_per_slot};
      slot_bin_.push_back(bin);
    }
    --open.room;
    entries_[count_++] = {static_cast<std::uint16_t>(position * Entry::scale), open.slot, weight};
  }

  void fold() {
    for (; folded_ < std::ssize(slot_bin_); ++folded_) open_[slot_bin_[folded_] - bins_.begin] = {};
    folds_.push_back({count_, static_cast<uint32_t>(folded_)});
  }

  Range bins_;
  std::vector<OpenSlot> open_;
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
    for (std::size_t i = 0; i < columns.bin.size(); ++i) {
      if (columns.weight[i] != 0) ++next[columns.bin[i] - range.begin + 1];
    }
    std::partial_sum(next.begin(), next.end(), next.begin());
    for (Index i = 0; i < range.size(); ++i) {
      if (next[i + 1] > next[i]) bins_.push_back({static_cast<uint32_t>(range.begin + i), next[i + 1]});
    }
    members_.resize(next.back());
    for (uint32_t pixel = 0; pixel < slab.pixels; ++pixel) {
      for (uint32_t i = columns.start[pixel]; i < columns.start[pixel + 1]; ++i) {
        if (columns.weight[i] == 0) continue;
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
  linear.reserve(outputs.size());
  robust.reserve(outputs.size());

  ArrayWriter writer;
  writer.add(used);
  writer.add(dark);
  writer.add(flags);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].reducer == Reducer::mean) {
      linear.emplace_back(slab.outputs.at(i), slab.pixels).write(writer);
    } else {
      robust.emplace_back(slab.outputs.at(i), slab).write(writer);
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
