#include "io/formats/images/tiff_file.hpp"

#include <fcntl.h>
#include <libdeflate.h>
#include <tiffio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "base/limits.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/unpacked_file.hpp"

namespace ringfold::io {
namespace {

thread_local std::array<char, 256> last_error;

void keep_error(const char* /*module*/, const char* format, va_list arguments) {
  std::vsnprintf(last_error.data(), last_error.size(), format, arguments);
}

constexpr std::uint32_t gel_coding_tag = 33445;
constexpr std::uint32_t gel_factor_tag = 33446;
TIFFExtendProc earlier_extender = nullptr;

/// libtiff converts a tag of any numeric type to the type that is declared here.
void declare_gel_tags(TIFF* file) {
  static char name[] = "MD gel";
  static const std::array<TIFFFieldInfo, 2> tags{
      {{gel_coding_tag, 1, 1, TIFF_DOUBLE, FIELD_CUSTOM, 1, 0, name},
       {gel_factor_tag, 1, 1, TIFF_DOUBLE, FIELD_CUSTOM, 1, 0, name}}};
  TIFFMergeFieldInfo(file, tags.data(), tags.size());
  if (earlier_extender != nullptr) earlier_extender(file);
}

TIFF* open_quietly(const InputFile& bytes) {
  const std::string& path = bytes.path();
  [[maybe_unused]] static const auto declared = earlier_extender = TIFFSetTagExtender(declare_gel_tags);
  TIFFSetErrorHandler(keep_error);
  TIFFSetWarningHandler(nullptr);  // Detectors write many private tags.
  // libtiff closes its descriptor, and reads the header from where that stands.
  const int descriptor = fcntl(bytes.descriptor(), F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) {
    const int code = errno;
    throw IoError(code, "cannot open " + path);
  }
  lseek(descriptor, 0, SEEK_SET);
  // m: no mapping, which a shrinking file would turn into a crash. c: strips as they are stored.
  TIFF* file = TIFFFdOpen(descriptor, path.c_str(), "rmc");
  if (file == nullptr) {
    close(descriptor);
    throw CorruptData("{} cannot be read as TIFF ({}); it is cut short or damaged", path, last_error.data());
  }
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

/// Returns the bytes that came out.
Index inflate_verified(ByteView stored, std::span<std::byte> out) {
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> context(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!context) throw Failed("libdeflate cannot start: out of memory");
  std::size_t size = 0;
  if (libdeflate_zlib_decompress(context.get(), stored.data(), stored.size(), out.data(), out.size(),
                                 &size) != LIBDEFLATE_SUCCESS) {
    throw CorruptData("the TIFF's deflate data or their checksum is damaged");
  }
  return static_cast<Index>(size);
}

}  // namespace

TiffFile::TiffFile(std::string path)
    : path_(std::move(path)), bytes_(open_unpacked(path_)), file_(open_quietly(*bytes_), TIFFClose) {}

bool TiffFile::is_last_page() const {
  TIFF* file = file_.get();
  if (TIFFLastDirectory(file) == 0) return false;
  // A directory is a count, that many entries, and a link. libtiff takes a link that it cannot read for the
  // end.
  const bool is_big = std::ranges::count(bytes_->read(2, 2), std::byte{'+'}) > 0;
  const Index count_bytes = is_big ? 8 : 2;
  const auto start = static_cast<Index>(TIFFCurrentDirOffset(file));
  Bytes count = bytes_->read(start, count_bytes);
  if (TIFFIsBigEndian(file) != 0) std::reverse(count.begin(), count.end());
  const Index entries = load<std::uint16_t>(count, 0);
  return start + count_bytes + (is_big ? 20 * entries + 8 : 12 * entries + 4) <= size();
}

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

std::optional<GelScale> TiffFile::gel_scale() const {
  constexpr double square_root = 2;
  constexpr double linear = 128;
  double coding = 0;
  TIFFGetField(file_.get(), gel_coding_tag, &coding);
  if (coding != square_root && coding != linear) return std::nullopt;
  GelScale scale{coding == square_root};
  const bool has_factor = TIFFGetField(file_.get(), gel_factor_tag, &scale.factor) == 1;
  if ((!has_factor && scale.is_square_root) || !(scale.factor > 0)) {
    throw Refused("{} is a gel image without a usable MD_SCALEPIXEL; export it as a linear TIFF", path_);
  }
  return scale;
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

ByteView TiffFile::read_tile(std::uint32_t number, const Tiling& cut, const Element& element) {
  TIFF* file = file_.get();
  const Index tile_bytes = cut.tile.rows * cut.row_bytes();
  const auto compression = field<std::uint16_t>(file, TIFFTAG_COMPRESSION);
  if ((compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE) &&
      field<std::uint16_t>(file, TIFFTAG_FILLORDER) == FILLORDER_MSB2LSB) {
    // libtiff stops when it has enough pixels, which may be before the stream's checksum.
    const auto offset = static_cast<Index>(TIFFGetStrileOffset(file, number));
    const auto length = static_cast<Index>(TIFFGetStrileByteCount(file, number));
    bytes_->require(offset, length);
    const auto stored = stored_.take(length);
    bytes_->read(offset, stored);
    constexpr Index overhang = 1 << 20;  // A strip may be filled beyond the end of a small page.
    const auto room = tile_.take(2 * tile_bytes + overhang);
    const Index size = inflate_verified(stored, room);
    const bool is_final =
        element.chain().empty() && field<std::uint16_t>(file, TIFFTAG_PREDICTOR) == PREDICTOR_NONE;
    if (is_final) return room.first(size);
  }
  const auto tile = tile_.take(tile_bytes);
  const auto read_encoded = TIFFIsTiled(file) != 0 ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  const Index size = read_encoded(file, number, tile.data(), tile_bytes);
  if (size < 0) throw CorruptData("the TIFF data cannot be decoded: {}", last_error.data());
  return tile.first(size);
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
  std::uint32_t number = 0;
  for (Index top = 0; top < page.shape.rows; top += cut.tile.rows) {
    const Index rows = std::min(cut.tile.rows, page.shape.rows - top);
    for (Index left = 0; left < page.shape.columns; left += cut.tile.columns) {
      const ByteView tile = read_tile(number++, cut, page.element);
      if (std::ssize(tile) < rows * cut.row_bytes())
        throw CorruptData("a strip or tile of the TIFF is too short");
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
