// Bruker's frame formats 86 and 100: lines of 80 characters, narrow pixels, and tables of the counts that did
// not fit into them.
#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/chunks/pixels.hpp"
#include "io/formats/images/images.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/element.hpp"
#include "io/formats/parts/wrapped_array.hpp"

namespace ringfold::io {
namespace {

constexpr Index bruker_block_bytes = 512;
constexpr Index overflow_entry_bytes = 16;  ///< In format 86: nine digits of a count, and seven of its place.

HeaderKeys read_bruker_keys(const InputFile& file) {
  constexpr std::size_t line_bytes = 80;
  const auto keys_in = [&](Index blocks) {
    const Bytes bytes = file.read(0, blocks * bruker_block_bytes);
    std::string lines;
    for (std::size_t at = 0; at < bytes.size(); at += line_bytes)
      lines.append(as_text(bytes).substr(at, line_bytes)).push_back('\n');
    return HeaderKeys(lines, "\n", ':', file.path());
  };
  return keys_in(limits::check(keys_in(5).count_or("HDRBLKS", 5), limits::header_bytes / bruker_block_bytes,
                               file.path() + ": the header's blocks"));
}

/// A table of format 100. Each pixel that holds its mark takes the next entry.
struct CountTable {
  Index entries = 0;
  PixelType type = PixelType::i32;

  Index bytes() const { return entries * size_of(type); }
  Index padded_bytes() const { return ceil_div(bytes(), 16) * 16; }
};

struct BrukerFrame {
  Index version = 0;
  FrameShape shape;
  PixelType stored_type = PixelType::u8;
  Index start = 0;
  Index overflows = 0;                 ///< Format 86.
  std::array<CountTable, 3> tables{};  ///< Format 100: for the pixels of 0, of 255 and of 65535.
  Index baseline = 0;                  ///< Format 100: was taken off each count.

  Index pixels_end() const { return start + shape.pixels() * size_of(stored_type); }
  Index end() const {
    Index offset = pixels_end();
    Index last = offset + overflows * overflow_entry_bytes;
    for (const CountTable& table : tables) {
      if (table.entries > 0) last = offset + table.bytes();
      offset += table.padded_bytes();
    }
    return last;
  }
};

BrukerFrame parse_bruker_frame(const HeaderKeys& keys, const std::string& path) {
  const auto number = [&](const char* key, std::size_t place = 0) {
    return parse_integer(keys.word(key, place), fmt::format("{}: {}", path, key));
  };
  const auto type = [&](char kind, std::size_t place) {
    return pixel_type(kind, 8 * limits::check(number("NPIXELB", place), 4, path + ": a pixel's bytes"), path);
  };
  BrukerFrame frame{number("FORMAT"),
                    {number("NROWS"), number("NCOLS")},
                    type('u', 0),
                    keys.count_or("HDRBLKS", 5) * bruker_block_bytes};
  if (frame.version != 86 && frame.version != 100) {
    throw Refused("{} is in Bruker's format {}, and only 86 and 100 are read; save it as one of them", path,
                  frame.version);
  }
  frames_layout(path, 1, frame.shape, PixelType::i32).validate();
  const auto entries = [&](std::size_t place) {
    return limits::check(number("NOVERFL", place), frame.shape.pixels(), path + ": the overflows");
  };
  if (frame.version == 86) {
    frame.overflows = entries(0);
    return frame;
  }
  if (frame.stored_type == PixelType::u32) frame.stored_type = PixelType::i32;
  if (number("NOVERFL") != -1) {
    frame.baseline = number("NEXP", 2);
    if (entries(0) > 0) frame.tables[0] = {entries(0), type('i', 1)};
  }
  frame.tables[1] = {entries(1), PixelType::u16};
  frame.tables[2] = {entries(2), PixelType::i32};
  return frame;
}

/// Every frame has 32 bits, so that a series has one type whichever of its frames overflow.
class BrukerArray final : public FileArray {
 public:
  BrukerArray(const std::string& path, const BrukerFrame& frame)
      : FileArray(frames_layout(path, 1, frame.shape, frame.version == 86 ? PixelType::u32 : PixelType::i32)),
        frame_(frame) {}
  std::string codec_name() const override { return "overflow tables"; }

  void read(Index /*chunk*/, std::span<std::byte> pixels) override {
    Counts counts = read_counts(frame_.start, frame_.shape.pixels(), frame_.stored_type);
    if (frame_.version == 86) {
      apply_overflows(counts);
    } else {
      apply_tables(counts);
    }
    std::memcpy(pixels.data(), counts.data(), pixels.size());
  }

 private:
  using Counts = std::vector<std::uint32_t>;  ///< The bits of the layout's type.

  Counts read_counts(Index offset, Index count, PixelType type) {
    Counts counts(count);
    convert_pixels(stored_bytes(offset, count * size_of(type)).data(), type,
                   std::as_writable_bytes(std::span(counts)).data(), layout().type, count);
    return counts;
  }

  void apply_overflows(Counts& counts) {
    const std::string_view table =
        as_text(stored_bytes(frame_.pixels_end(), frame_.overflows * overflow_entry_bytes));
    for (Index i = 0; i < frame_.overflows; ++i) {
      const std::string_view entry = table.substr(i * overflow_entry_bytes, overflow_entry_bytes);
      const Index count = to_integer(entry.substr(0, 9)).value_or(-1);
      const Index place = to_integer(entry.substr(9)).value_or(-1);
      if (count < 0 || place < 0 || place >= std::ssize(counts))
        throw CorruptData("entry {} of the overflow table is damaged: {}", i, in_quotes(entry));
      counts[place] = count;
    }
  }

  void apply_tables(Counts& counts) {
    std::array<Counts, 3> tables;
    Index offset = frame_.pixels_end();
    for (std::size_t i = 0; i < tables.size(); ++i) {
      const CountTable& table = frame_.tables[i];
      if (table.entries > 0) tables[i] = read_counts(offset, table.entries, table.type);
      offset += table.padded_bytes();
    }
    std::array<std::size_t, 3> taken{};
    const auto take = [&](std::size_t table, std::uint32_t mark, std::uint32_t& count) {
      if (count != mark || tables[table].empty()) return false;
      if (taken[table] < tables[table].size()) count = tables[table][taken[table]];
      ++taken[table];
      return true;
    };
    const Index pixel_bytes = size_of(frame_.stored_type);
    for (std::uint32_t& count : counts) {
      if (take(0, 0, count)) continue;
      if (pixel_bytes == 1) take(1, 0xff, count);
      if (pixel_bytes <= 2) take(2, 0xffff, count);
      count += static_cast<std::uint32_t>(frame_.baseline);
    }
    for (std::size_t i = 0; i < tables.size(); ++i) {
      if (taken[i] == tables[i].size()) continue;
      throw CorruptData("{} pixels refer to an overflow table that has {} entries", taken[i],
                        tables[i].size());
    }
  }

  BrukerFrame frame_;
};

/// LINEAR gives the factor and the offset that turn counts into values.
std::optional<Coding> linear_coding(const HeaderKeys& keys, const std::string& path) {
  if (keys.find("LINEAR").value_or("").empty()) return std::nullopt;
  const double factor = parse_number(keys.word("LINEAR", 0), path + ": LINEAR");
  const double offset = parse_number(keys.word("LINEAR", 1), path + ": LINEAR");
  if (factor == 1 && offset == 0) return std::nullopt;
  return Coding{"linear scale", PixelType::f32, [=](double count) { return count * factor + offset; }};
}

bool has_uncounted_overflows(const InputFile& file, const BrukerFrame& frame) {
  if (frame.version != 86 || file.size() < frame.end() + overflow_entry_bytes) return false;
  return to_integer(as_text(file.read(frame.end(), 9))).value_or(0) >= 0xff;
}

Contents open_bruker(const Address& address, const ReadOptions&, Notices& notices) {
  const std::string& path = address.path;
  const auto file = open_unpacked(path);
  const HeaderKeys keys = read_bruker_keys(*file);
  const BrukerFrame frame = parse_bruker_frame(keys, path);
  if (has_uncounted_overflows(*file, frame)) {
    notices.push_back(fmt::format(
        "{} has more overflow entries than the {} that NOVERFL counts, so its brightest pixels are cut off; "
        "mend NOVERFL",
        path, frame.overflows));
  }
  std::shared_ptr<Array> array = std::make_shared<BrukerArray>(path, frame);
  if (auto coding = linear_coding(keys, path)) {
    if (frame.version == 100)
      notices.push_back(fmt::format("{}: its LINEAR scale is applied, which FabIO leaves out", path));
    array = decoded_array(array, std::move(*coding));
  }
  Contents contents = contents_of(fmt::format("Bruker {}", frame.version), std::move(array));
  lose_last_frames(contents, file->size() < frame.end() ? 1 : 0, path);
  return contents;
}

}  // namespace

Format bruker_format() {
  return {.name = "Bruker",
          .extensions = {".sfrm", ".gfrm"},
          .recognises = [](const Candidate& file) { return as_text(file.head).starts_with("FORMAT :"); },
          .open = open_bruker,
          .comes_in_series = true,
          .yields_in_folder = true,
          .can_be_compressed = true,
          .header_keys =
              [](const std::string& path) { return std::vector{read_bruker_keys(*open_unpacked(path))}; }};
}

}  // namespace ringfold::io
