// The mar345 image plate scanner: a header, a table of the counts above 65535, and packed 16-bit pixels.
#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/images/images.hpp"
#include "io/formats/images/pck.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/file_array.hpp"

namespace ringfold::io {
namespace {

constexpr Index mar_header_bytes = 4096;
constexpr Index high_pair_bytes = 8;  ///< A pixel's place, counted from 1, and its count.
// The number 1234, in either byte order.
constexpr std::string_view little_endian_mar_mark{"\xd2\x04\0\0", 4};
constexpr std::string_view big_endian_mar_mark{"\0\0\x04\xd2", 4};

struct MarFrame {
  bool big_endian = false;
  FrameShape shape{};
  Index high_pixels = 0;
  Index high_table = 0;
  Range packed{};

  Index word(ByteView bytes, Index number) const {
    const auto value = load<std::uint32_t>(bytes, 4 * number);
    return big_endian ? __builtin_bswap32(value) : value;
  }
};

class MarArray final : public FileArray {
 public:
  MarArray(const std::string& path, const MarFrame& frame)
      : FileArray(frames_layout(path, 1, frame.shape, PixelType::u32)), frame_(frame) {}
  std::string codec_name() const override { return "CCP4 packing"; }

  void read(Index /*chunk*/, std::span<std::byte> pixels) override {
    std::vector<std::uint16_t> low(frame_.shape.pixels());
    const ByteView packed = stored_bytes(frame_.packed.begin, frame_.packed.size());
    const ByteView rest = packed.subspan(decode_pck(packed, frame_.shape.columns, low));
    // There is no checksum, but a wrong run length leaves data over. A last run may be longer than is needed.
    constexpr Index longest_run_bytes = 128 * 4;
    if (static_cast<Index>(as_text(rest).find_last_not_of(std::string_view(" \n\0", 3))) >= longest_run_bytes)
      throw CorruptData("the packed data hold {} bytes more than the frame", rest.size());

    std::vector<std::uint32_t> counts(low.begin(), low.end());
    const ByteView table = stored_bytes(frame_.high_table, frame_.high_pixels * high_pair_bytes);
    for (Index i = 0; i < frame_.high_pixels; ++i) {
      const Index place = frame_.word(table, 2 * i);
      if (place > std::ssize(counts))
        throw CorruptData("entry {} of the high counts lies outside the frame", i);
      if (place > 0) counts[place - 1] = frame_.word(table, 2 * i + 1);
    }
    std::memcpy(pixels.data(), counts.data(), pixels.size());
  }

 private:
  MarFrame frame_;
};

/// The line "CCP4 packed image, X: 2300, Y: 2300" stands between the high counts and the pixels.
void find_packed_pixels(const InputFile& file, MarFrame& frame) {
  const std::string& path = file.path();
  const Index table_bytes = ceil_div(frame.high_pixels, 8) * 8 * high_pair_bytes;
  const Index search_start = mar_header_bytes - 1 + frame.high_pixels * high_pair_bytes;
  Bytes bytes(8192);
  bytes.resize(file.read_some(search_start, bytes));
  const std::string_view text = as_text(bytes);
  const auto start = text.find("\nCCP4 packed image");
  const auto end = start == std::string_view::npos ? start : text.find('\n', start + 1);
  if (end == std::string_view::npos) {
    throw Refused(
        "{} has no packed image after its mar345 header; if it is cut short, copy it again, and if it is a "
        "spiral "
        "scan, convert it with marcvt",
        path);
  }
  const std::string_view line = text.substr(start, end - start);
  if (line.find("V2") != std::string_view::npos) {
    throw Refused(
        "{} is a mar345 image in version 2 of the packing, which ringfold does not read; convert it with "
        "FabIO, "
        "as in fabio-convert -F edf FILE",
        path);
  }
  const HeaderKeys sides(line, ",", ':', path);
  frame.shape = {sides.count("Y"), sides.count("X")};
  frame.high_table = std::max(mar_header_bytes, search_start + static_cast<Index>(start) - table_bytes);
  frame.packed = {search_start + static_cast<Index>(end) + 1, file.size()};
}

Contents open_mar345(const Address& address, const ReadOptions&, Notices&) {
  const std::string& path = address.path;
  const auto file = open_unpacked(path);
  const Bytes header = file->read(0, 64);
  MarFrame frame{as_text(header).starts_with(big_endian_mar_mark)};
  frame.high_pixels = limits::check(frame.word(header, 2), limits::frame_pixels, path + ": the high counts");
  find_packed_pixels(*file, frame);
  if (frame.shape.columns != frame.word(header, 1) || frame.shape.columns < 2) {
    throw Refused("{}: its header gives {} columns, but its packed image is {}; the file is damaged", path,
                  frame.word(header, 1), frame.shape.text());
  }
  Contents contents = contents_of("mar345", std::make_shared<MarArray>(path, frame));
  // At best, six bits stand for 128 pixels.
  lose_last_frames(contents, frame.packed.size() * 8 < frame.shape.pixels() / 128 * 6 ? 1 : 0, path);
  return contents;
}

std::vector<HeaderKeys> mar345_header_keys(const std::string& path) {
  const Bytes header = open_unpacked(path)->read(0, mar_header_bytes);
  return {HeaderKeys::of_lines(as_text(header).substr(64), path)};
}

bool is_mar345(const Candidate& file) {
  const std::string_view head = as_text(file.head);
  return head.starts_with(little_endian_mar_mark) || head.starts_with(big_endian_mar_mark);
}

}  // namespace

Format mar345_format() {
  return {.name = "mar345",
          .extensions = {".mar345", ".mar1200", ".mar1600", ".mar1800", ".mar2000", ".mar2300", ".mar2400",
                         ".mar2560", ".mar3000", ".mar3072", ".mar3450"},
          .recognises = is_mar345,
          .open = open_mar345,
          .comes_in_series = true,
          .yields_in_folder = true,
          .can_be_compressed = true,
          .header_keys = mar345_header_keys};
}

}  // namespace ringfold::io
