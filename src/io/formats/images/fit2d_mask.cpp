// Fit2D masks: a bit for each pixel, lowest bit first, in rows padded to 32 bits.
#include "io/formats/images/images.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/file_array.hpp"

namespace ringfold::io {
namespace {

constexpr std::string_view fit2d_mark{"M\0\0\0A\0\0\0S\0\0\0K\0\0\0", 16};
constexpr Index header_bytes = 1024;

Index row_bytes(FrameShape shape) { return 4 * ceil_div(shape.columns, 32); }

class MaskArray final : public FileArray {
 public:
  using FileArray::FileArray;
  std::string codec_name() const override { return "one bit a pixel"; }

  void read(Index /*chunk*/, std::span<std::byte> pixels) override {
    const FrameShape shape = layout().frame_shape();
    const ByteView bits = stored_bytes(header_bytes, shape.rows * row_bytes(shape));
    for (Index row = 0; row < shape.rows; ++row) {
      const ByteView line = bits.subspan(row * row_bytes(shape));
      for (Index column = 0; column < shape.columns; ++column) {
        pixels[row * shape.columns + column] = (line[column / 8] >> (column % 8)) & std::byte{1};
      }
    }
  }
};

Contents open_mask(const Address& address, const ReadOptions&, Notices&) {
  const auto file = open_unpacked(address.path);
  const Bytes header = file->read(0, header_bytes);
  const FrameShape shape{load<std::int32_t>(header, 20), load<std::int32_t>(header, 16)};
  auto contents = contents_of(
      "Fit2D mask", std::make_shared<MaskArray>(frames_layout(address.path, 1, shape, PixelType::u8)));
  lose_last_frames(contents, file->size() < header_bytes + shape.rows * row_bytes(shape) ? 1 : 0,
                   address.path);
  return contents;
}

}  // namespace

Format fit2d_mask_format() {
  // No extension: a mask that lies in a folder of frames is not one of them.
  return {.name = "Fit2D mask",
          .extensions = {},
          .recognises = [](const Candidate& file) { return as_text(file.head).starts_with(fit2d_mark); },
          .open = open_mask,
          .can_be_compressed = true};
}

}  // namespace ringfold::io
