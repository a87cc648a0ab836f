// TIFF: a frame to a page. Plain pages are read in place, and libtiff decodes the others.
#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/images/images.hpp"
#include "io/formats/images/tiff_file.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/header_keys.hpp"
#include "io/formats/parts/wrapped_array.hpp"

namespace ringfold::io {
namespace {

class TiffArray final : public Array {
 public:
  TiffArray(Layout layout, std::vector<TiffPage> pages, std::string compression)
      : Array(std::move(layout)), pages_(std::move(pages)), compression_(std::move(compression)) {}
  std::string codec_name() const override { return compression_; }
  void rest() override { file_.reset(); }

  Chunk locate(Index chunk) override {
    const std::optional<Index> plain = pages_.at(chunk).plain;
    if (!plain) return {.kind = Chunk::Kind::decoded};
    return {.offset = *plain, .length = layout().chunk_bytes()};
  }

  void read(Index chunk, std::span<std::byte> pixels) override {
    if (!file_) file_.emplace(layout().address.path);
    file_->read(pages_.at(chunk), pixels);
  }

 private:
  std::vector<TiffPage> pages_;
  std::string compression_;
  std::optional<TiffFile> file_;
};

/// The axes before the rows and columns, as ImageJ or tifffile notes them on the first page.
std::vector<Index> described_axes(const std::string& description, FrameShape frame, const std::string& path) {
  if (description.starts_with("ImageJ="))
    return {HeaderKeys(description, "\n", '=', path).count_or("images", 1)};
  constexpr std::string_view opening = "{\"shape\": [";
  if (!description.starts_with(opening)) return {};
  std::vector<Index> axes;
  const std::string list = description.substr(opening.size(), description.find(']') - opening.size());
  for (const std::string& extent : split(list, ',')) axes.push_back(to_integer(extent).value_or(0));
  if (axes.size() < 3 || FrameShape{axes.end()[-2], axes.back()} != frame) return {};
  axes.resize(axes.size() - 2);
  return axes;
}

struct Pages {
  std::vector<TiffPage> whole;
  bool cut_short = false;
};

Pages list_pages(TiffFile& file, const TiffPage& first, bool is_gel, const std::string& path) {
  Pages pages;
  for (TiffPage page = first; page.end <= file.size(); page = file.page()) {
    if (page.shape != first.shape || page.element != first.element) {
      if (is_gel) return pages;  // Its preview need not be marked as one.
      throw Refused("{}: page {} ({} {}) is not like the first ({} {}); save unlike frames in separate files",
                    path, pages.whole.size(), page.shape.text(), name_of(page.element.type),
                    first.shape.text(), name_of(first.element.type));
    }
    pages.whole.push_back(page);
    do {
      if (file.is_last_page()) return pages;
      if (!file.next_page()) return {std::move(pages.whole), true};
    } while (file.is_thumbnail());
  }
  return {std::move(pages.whole), true};
}

/// The tags are on the first page, or on a preview after it.
std::optional<GelScale> find_gel_scale(const TiffFile& file, const std::string& path) {
  if (const auto scale = file.gel_scale(); scale || file.is_last_page()) return scale;
  TiffFile ahead(path);
  return ahead.next_page() ? ahead.gel_scale() : std::nullopt;
}

std::shared_ptr<Array> gel_array(std::shared_ptr<Array> stored, GelScale scale) {
  if (!scale.is_square_root && scale.factor == 1) return stored;
  return decoded_array(
      stored, {scale.is_square_root ? "square root" : "linear scale", PixelType::f32,
               [scale](double code) { return (scale.is_square_root ? code * code : code) * scale.factor; }});
}

Contents open_tiff(const Address& address, const ReadOptions&, Notices& notices) {
  const std::string& path = address.path;
  TiffFile file(path);
  const Index file_size = file.size();
  const std::optional<GelScale> gel = find_gel_scale(file, path);
  const TiffPage first = file.page();
  const std::string compression = file.compression();
  const std::vector<Index> axes = described_axes(file.description(), first.shape, path);
  const Index described = limits::product(axes, limits::frames, path + ": the frames");
  Pages pages = list_pages(file, first, gel.has_value(), path);

  Index present = std::ssize(pages.whole);
  // Only a file that is cut short is held to its description: a page copied from a stack often keeps it.
  Index promised = pages.cut_short ? std::max(described, present + 1) : present;
  std::shared_ptr<Array> array;
  const Index frame_bytes = first.shape.pixels() * size_of(first.element.type);
  if (present == 1 && described > 1 && first.plain && file_size - *first.plain >= 2 * frame_bytes &&
      first.directory < *first.plain) {
    // Beyond 4 GiB, ImageJ writes one page and lets the frames follow it. So does tifffile, when asked.
    promised = described;
    present = std::min(described, (file_size - *first.plain) / frame_bytes);
    array = std::make_shared<StridedArray>(
        Address{path}, std::vector{promised, first.shape.rows, first.shape.columns}, first.element.type,
        first.element.big_endian, *first.plain, frame_bytes);
  } else {
    array = std::make_shared<TiffArray>(
        frames_layout(path, promised, first.shape, first.element.type, first.element.chain()),
        std::move(pages.whole), compression);
  }
  if (described > promised) {
    notices.push_back(
        fmt::format("{} holds {} of the {} frames that its description counts; it was taken from a stack, or "
                    "is cut short",
                    path, promised, described));
  }
  Contents contents = contents_of("TIFF", gel ? gel_array(std::move(array), *gel) : std::move(array));
  if (gel && (gel->is_square_root || gel->factor != 1))
    contents.metadata.revisions.emplace_back("the values of a gel image are decoded");
  if (axes.size() >= 2 && described == promised) contents.metadata.scan_shape = axes;
  lose_last_frames(contents, promised - present, path);
  return contents;
}

std::vector<HeaderKeys> tiff_header_keys(const std::string& path) {
  TiffFile file(path);
  std::vector<HeaderKeys> headers;
  do {
    if (!file.is_thumbnail() || headers.empty())
      headers.push_back(HeaderKeys::of_lines(file.description(), path));
  } while (!file.is_last_page() && file.next_page());
  return headers;
}

bool is_tiff(const Candidate& file) {
  using namespace std::string_view_literals;
  const std::string_view mark = as_text(file.head).substr(0, 4);
  return mark == "II*\0"sv || mark == "MM\0*"sv || mark == "II+\0"sv || mark == "MM\0+"sv;
}

}  // namespace

Format tiff_format() {
  return {.name = "TIFF",
          .extensions = {".tif", ".tiff", ".mccd"},
          .recognises = is_tiff,
          .open = open_tiff,
          .comes_in_series = true,
          .can_be_compressed = true,
          .header_keys = tiff_header_keys};
}

Format gel_format() {
  Format format = tiff_format();
  format.name = "gel";
  format.extensions = {".gel"};
  format.yields_in_folder = true;
  return format;
}

}  // namespace ringfold::io
