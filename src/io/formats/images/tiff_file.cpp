#include "io/formats/images/tiff_file.hpp"

#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "base/limits.hpp"

namespace ringfold::io {
namespace {

thread_local std::array<char, 256> last_error;

void keep_error(const char* /*module*/, const char* format, va_list arguments) {
  std::vsnprintf(last_error.data(), last_error.size(), format, arguments);
}

TIFF* open_quietly(const std::string& path) {
  TIFFSetErrorHandler(keep_error);
  TIFFSetWarningHandler(nullptr);  // Detectors write many private tags.
  // m: no mapping, which a shrinking file would turn into a crash. c: strips as they are stored.
  TIFF* file = TIFFOpen(path.c_str(), "rmc");
  if (file == nullptr)
    throw CorruptData("{} cannot be read as TIFF ({}); it is cut short or damaged", path, last_error.data());
  return file;
}

template <class T>
T field(TIFF* file, std::uint32_t tag) {
  T value{};
  TIFFGetFieldDefaulted(file, tag, &value);
  return value;
}

PixelType type_of_page(TIFF* file, const std::string& path) {
  if (const auto samples = field<std::uint16_t>(file, TIFFTAG_SAMPLESPERPIXEL); samples != 1)
    throw Refused("{} is a colour image, with {} values a pixel; save it as grey pages", path, samples);
  const Index bits = field<std::uint16_t>(file, TIFFTAG_BITSPERSAMPLE);
  switch (field<std::uint16_t>(file, TIFFTAG_SAMPLEFORMAT)) {
    case SAMPLEFORMAT_UINT:
    case SAMPLEFORMAT_VOID:
      return pixel_type('u', bits == 1 ? 8 : bits, path);
    case SAMPLEFORMAT_INT:
      return pixel_type('i', bits, path);
    case SAMPLEFORMAT_IEEEFP:
      return pixel_type('f', bits, path);
    default:
      throw Refused("{} holds complex numbers; save it with real pixels", path);
  }
}

void unpack_bits(const std::byte* bits, std::span<std::byte> pixels) {
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = (bits[i / 8] >> (7 - i % 8)) & std::byte{1};
}

}  // namespace

TiffFile::TiffFile(std::string path) : path_(std::move(path)), file_(open_quietly(path_), TIFFClose) {}

bool TiffFile::is_last_page() const { return TIFFLastDirectory(file_.get()) != 0; }

bool TiffFile::next_page() { return TIFFReadDirectory(file_.get()) == 1; }

bool TiffFile::is_thumbnail() const {
  return (field<std::uint32_t>(file_.get(), TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0;
}

std::string TiffFile::description() const {
  const char* text = field<const char*>(file_.get(), TIFFTAG_IMAGEDESCRIPTION);
  return text == nullptr ? "" : text;
}

std::string TiffFile::compression() const {
  const auto number = field<std::uint16_t>(file_.get(), TIFFTAG_COMPRESSION);
  if (number == COMPRESSION_NONE) return "none";
  if (TIFFIsCODECConfigured(number) == 0)
    throw Refused("{} uses TIFF compression {}, which this libtiff lacks; save it with deflate", path_,
                  number);
  return TIFFFindCODEC(number)->name;
}

TiffFile::Tiling TiffFile::tiling(FrameShape shape) const {
  TIFF* file = file_.get();
  FrameShape tile{std::min<Index>(field<std::uint32_t>(file, TIFFTAG_ROWSPERSTRIP), shape.rows),
                  shape.columns};
  if (TIFFIsTiled(file) != 0)
    tile = {field<std::uint32_t>(file, TIFFTAG_TILELENGTH), field<std::uint32_t>(file, TIFFTAG_TILEWIDTH)};
  // A tile may overhang a small page, but not by gigabytes.
  const Index most = std::max(4 * shape.pixels(), Index{1} << 24);
  if (limits::product(std::array{tile.rows, tile.columns}, most, path_ + ": a tile's pixels") == 0)
    throw CorruptData("{} has empty strips or tiles; the file is damaged", path_);
  return {tile, field<std::uint16_t>(file, TIFFTAG_BITSPERSAMPLE)};
}

void TiffFile::find_bytes(TiffPage& page) const {
  TIFF* file = file_.get();
  const Tiling cut = tiling(page.shape);
  const bool uncompressed = field<std::uint16_t>(file, TIFFTAG_COMPRESSION) == COMPRESSION_NONE;
  bool plain = uncompressed && TIFFIsTiled(file) == 0 && cut.bits >= 8 &&
               field<std::uint16_t>(file, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB;
  const Index count =
      ceil_div(page.shape.rows, cut.tile.rows) * ceil_div(page.shape.columns, cut.tile.columns);
  const auto bounded = [](std::uint64_t value) {
    return static_cast<Index>(std::min(value, std::uint64_t{1} << 60));
  };
  const Index start = bounded(TIFFGetStrileOffset(file, 0));
  Index stored = 0;
  for (std::uint32_t i = 0; i < count; ++i) {
    const Index offset = bounded(TIFFGetStrileOffset(file, i));
    const Index length = bounded(TIFFGetStrileByteCount(file, i));
    if (offset == 0 || length == 0) {
      throw CorruptData("{}: a page of {} lacks strip or tile {}; the file is unfinished or damaged", path_,
                        page.shape.text(), i);
    }
    plain = plain && offset == start + i * cut.tile.rows * cut.row_bytes();
    page.end = std::max(page.end, offset + length);
    stored = bounded(stored + length);
  }
  // No lossless TIFF codec packs better than zstd, whose 4-byte block stands for up to 128 KiB.
  const Index needed = page.shape.rows * (page.shape.columns * cut.bits / 8);
  if (stored < (uncompressed ? needed : needed / 32768))
    throw CorruptData("{}: a page of {} has only {} bytes; its header is damaged", path_, page.shape.text(),
                      stored);
  if (plain) page.plain = start;
}

TiffPage TiffFile::page() const {
  TIFF* file = file_.get();
  TiffPage page{
      {field<std::uint32_t>(file, TIFFTAG_IMAGELENGTH), field<std::uint32_t>(file, TIFFTAG_IMAGEWIDTH)},
      {type_of_page(file, path_), TIFFIsBigEndian(file) != 0},
      static_cast<Index>(TIFFCurrentDirOffset(file)),
      std::nullopt};
  limits::product(std::array{page.shape.rows, page.shape.columns}, limits::frame_pixels,
                  path_ + ": a frame's pixels");
  find_bytes(page);
  return page;
}

void TiffFile::read(const TiffPage& page, std::span<std::byte> pixels) {
  TIFF* file = file_.get();
  const auto is_there = [&] { return static_cast<Index>(TIFFCurrentDirOffset(file)) == page.directory; };
  // Stepping is cheap, where a jump makes libtiff count the pages before it.
  if (!is_there() && !(next_page() && is_there()) && TIFFSetSubDirectory(file, page.directory) != 1)
    throw CorruptData("the TIFF page cannot be found: {}", last_error.data());
  if (const TiffPage now = this->page(); now.shape != page.shape || now.element != page.element)
    throw CorruptData("the file has changed since it was opened");
  const Tiling cut = tiling(page.shape);
  const Index element = size_of(page.element.type);
  const auto read_tile = TIFFIsTiled(file) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  const auto tile = tile_.take(cut.tile.rows * cut.row_bytes());
  std::uint32_t number = 0;
  for (Index top = 0; top < page.shape.rows; top += cut.tile.rows) {
    const Index rows = std::min(cut.tile.rows, page.shape.rows - top);
    for (Index left = 0; left < page.shape.columns; left += cut.tile.columns) {
      if (read_tile(file, number++, tile.data(), std::ssize(tile)) < rows * cut.row_bytes()) {
        throw CorruptData("the TIFF data cannot be decoded: {}", last_error.data());
      }
      const Index columns = std::min(cut.tile.columns, page.shape.columns - left);
      for (Index row = 0; row < rows; ++row) {
        const auto to =
            pixels.subspan(((top + row) * page.shape.columns + left) * element, columns * element);
        if (cut.bits == 1) {
          unpack_bits(&tile[row * cut.row_bytes()], to);
        } else {
          std::memcpy(to.data(), &tile[row * cut.row_bytes()], to.size());
        }
      }
    }
  }
}

}  // namespace ringfold::io
