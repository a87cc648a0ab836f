#include "io/formats/hdf5/dataset.hpp"

#include <algorithm>
#include <array>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "io/chunks/visit.hpp"
#include "io/formats/hdf5/filters.hpp"
#include "io/formats/hdf5/hdf5.hpp"
#include "io/formats/hdf5/probe.hpp"

namespace ringfold::io::hdf5 {
namespace {

h5::Handle number_type_of(hid_t dataset) {
  h5::Handle type = h5::own(H5Dget_type(dataset), "cannot read a dataset's type");
  if (H5Tget_class(type) != H5T_ENUM) return type;
  return h5::own(H5Tget_super(type), "cannot read a dataset's type");  // h5py's booleans.
}

/// A run of a contiguous dataset's bytes.
struct Stretch {
  std::string file;  ///< Empty for the HDF5 file itself.
  Index offset = 0;
  Index length = 0;

  void fields(auto& visit) { visit(file, offset, length); }
};

struct Storage {
  bool is_chunked = false;
  bool needs_library = false;
  bool is_direct = false;
  bool has_plain_edges = false;  ///< Chunks that cross the edge are stored without filters.
  Index leading_steps = 0;       ///< Of the chain, that are not filters.
  Index added_axes = 0;
  std::vector<Stretch> stretches;
  FileState file;
  std::string codec_name;

  void fields(auto& visit) {
    visit(is_chunked, needs_library, is_direct, has_plain_edges, leading_steps, added_axes, stretches, file,
          codec_name);
  }
};

class DatasetArray final : public Array {
 public:
  DatasetArray(Layout layout, Storage storage, OpenFile open = {})
      : Array(std::move(layout)),
        storage_(std::move(storage)),
        open_(std::move(open)),
        grid_(grid_of(this->layout())),
        corner_(grid_.size()) {}

  Chunk locate(Index number) override {
    Chunk chunk = storage_.is_chunked ? locate_chunk(number) : locate_frame(number);
    if (chunk.kind != Chunk::Kind::bytes) return chunk;
    if (chunk.file.empty() && storage_.file.is_truncated() &&
        chunk.length > storage_.file.size - chunk.offset) {
      return {.kind = Chunk::Kind::missing,
              .cause = layout().address.path + " " + storage_.file.truncation()};
    }
    if (storage_.needs_library) return {.kind = Chunk::Kind::decoded};
    return storage_.is_chunked && storage_.is_direct ? Chunk{.kind = Chunk::Kind::fetched} : chunk;
  }

  void read(Index number, std::span<std::byte> pixels) override {
    const auto held = h5::lock();
    const auto corner = corner_of(number);
    const std::vector<hsize_t> full(layout().chunk_shape.begin() + storage_.added_axes,
                                    layout().chunk_shape.end());
    const std::vector<hsize_t> origin(full.size(), 0);
    std::vector<hsize_t> inside = full;
    for (std::size_t axis = 0; axis < full.size(); ++axis)
      inside[axis] = std::min<hsize_t>(full[axis], layout().shape[axis + storage_.added_axes] - corner[axis]);
    constexpr const char* action = "the HDF5 library cannot read it";
    const h5::Handle stored = h5::own(H5Dget_space(dataset()), "{}", action);
    const h5::Handle memory =
        h5::own(H5Screate_simple(static_cast<int>(full.size()), full.data(), nullptr), "{}", action);
    h5::check(H5Sselect_hyperslab(stored, H5S_SELECT_SET, corner.data(), nullptr, inside.data(), nullptr),
              "{}", action);
    h5::check(H5Sselect_hyperslab(memory, H5S_SELECT_SET, origin.data(), nullptr, inside.data(), nullptr),
              "{}", action);
    h5::check(H5Dread(dataset(), h5::type_of(layout().type), memory, stored, H5P_DEFAULT, pixels.data()),
              "{}", action);
  }

  Stored fetch(Index number, Buffer& buffer) override {
    const auto held = h5::lock();
    const Chunk chunk = locate_chunk(number);
    if (chunk.kind == Chunk::Kind::missing) throw MissingData(chunk.cause);
    layout().check_stored_size(chunk.length);
    const auto bytes = buffer.take(chunk.length);
    read_chunk(dataset(), corner_of(number), bytes);
    return {bytes, chunk.skipped};
  }

  ByteView recipe() override {
    // Of a file that is being written, every rank would see another state.
    if (recipe_.empty() && !storage_.file.has_writer) recipe_ = to_wire(std::pair(layout(), storage_));
    return recipe_;
  }

  void rest() override { dataset_ = h5::Handle(); }
  bool is_damaged() const override { return storage_.file.is_truncated(); }
  std::string codec_name() const override { return storage_.codec_name; }

 private:
  hid_t dataset() {
    if (dataset_.valid()) return dataset_;
    const LentFile lent(open_ ? open_(layout().address.path) : nullptr);
    dataset_ = open_node(layout().address).object;
    return dataset_;
  }

  std::span<const hsize_t> corner_of(Index number) {
    for (auto axis = std::ssize(grid_) - 1; axis >= 0; number /= grid_[axis--])
      corner_[axis] = number % grid_[axis] * layout().chunk_shape[axis];
    return std::span(corner_).subspan(storage_.added_axes);
  }

  bool crosses_edge() const {
    for (std::size_t axis = 0; axis < grid_.size(); ++axis) {
      if (static_cast<Index>(corner_[axis]) + layout().chunk_shape[axis] > layout().shape[axis]) return true;
    }
    return false;
  }

  Chunk never_written() const {
    return {.kind = Chunk::Kind::missing,
            .cause = "its pixels were never written to " + layout().address.text() +
                     "; choose the frames that exist with --frames"};
  }

  Chunk locate_chunk(Index number) {
    std::optional<StoredChunk> stored;
    try {
      stored = probe_chunk(dataset(), corner_of(number));
    } catch (const CorruptData&) {
      if (!storage_.file.is_truncated()) throw;
      return {.kind = Chunk::Kind::missing,
              .cause = layout().address.path + " " + storage_.file.truncation()};
    }
    if (!stored) return never_written();
    const std::uint32_t mask = storage_.has_plain_edges && crosses_edge() ? ~0U : stored->filter_mask;
    return {.offset = stored->offset, .length = stored->length, .skipped = mask << storage_.leading_steps};
  }

  Chunk locate_frame(Index number) const {
    const Index length = layout().chunk_bytes();
    if (storage_.needs_library)
      return storage_.stretches.empty() ? never_written() : Chunk{.kind = Chunk::Kind::decoded};
    Index offset = number * length;
    for (const Stretch& stretch : storage_.stretches) {
      if (offset + length <= stretch.length)
        return {.file = stretch.file, .offset = stretch.offset + offset, .length = length};
      if (offset < stretch.length) return {.kind = Chunk::Kind::decoded};  // It straddles two files.
      offset -= stretch.length;
    }
    return never_written();
  }

  Storage storage_;
  OpenFile open_;
  Bytes recipe_;
  std::vector<Index> grid_;
  std::vector<hsize_t> corner_;
  h5::Handle dataset_;
};

std::vector<Stretch> stretches_of(const Node& dataset, hid_t creation, Opening& opening) {
  constexpr hsize_t largest = hsize_t{1} << 61;
  std::vector<Stretch> stretches;
  for (int i = 0; i < H5Pget_external_count(creation); ++i) {
    std::array<char, 4096> name{};
    off_t offset = 0;
    hsize_t length = 0;
    h5::check(H5Pget_external(creation, i, name.size() - 1, name.data(), &offset, &length), "{}",
              dataset.name());
    stretches.push_back({find_file(name.data(), dataset.address.path),
                         limits::check(offset, largest, dataset.name() + ": the bytes"),
                         static_cast<Index>(std::min(length, largest))});
    opening.files.push_back(stretches.back().file);
  }
  if (const hsize_t length = H5Dget_storage_size(dataset.object); stretches.empty() && length > 0)
    stretches.push_back({"", static_cast<Index>(std::min<hsize_t>(H5Dget_offset(dataset.object), largest)),
                         static_cast<Index>(std::min(length, largest))});
  return stretches;
}

/// Sets the chain, or sends the dataset to the library where we cannot decode it.
void choose_decoder(const Node& dataset, hid_t creation, Layout& layout, Storage& storage, Opening& opening) {
  const h5::Handle stored_type = number_type_of(dataset.object);
  const bool is_big_endian = H5Tget_order(stored_type) == H5T_ORDER_BE;
  const h5::Handle plain_type = h5::own(H5Tcopy(h5::type_of(layout.type)), "{}", dataset.name());
  if (is_big_endian) H5Tset_order(plain_type, H5T_ORDER_BE);
  const bool is_plain_type = H5Tequal(stored_type, plain_type) > 0;

  const Pipeline pipeline = pipeline_of(creation, size_of(layout.type), !is_plain_type);
  if (!pipeline.absent.empty()) {
    throw Refused(
        "{} needs HDF5 {}, which is not installed; set HDF5_PLUGIN_PATH to a folder that holds its plug-in",
        dataset.name(), join(pipeline.absent, " and "));
  }
  if (!pipeline.foreign.empty() || !is_plain_type) {
    storage.needs_library = true;
    storage.codec_name = is_plain_type ? join(pipeline.foreign, " + ") : "an unusual number type";
    opening.notice_once(storage.codec_name,
                        fmt::format("{} uses {}, so the HDF5 library decodes it, which is slower",
                                    dataset.name(), storage.codec_name));
    return;
  }
  if (is_big_endian && size_of(layout.type) > 1)
    layout.chain.push_back({codec::Kind::byte_swap, size_of(layout.type)});
  storage.leading_steps = std::ssize(layout.chain);
  layout.chain.insert(layout.chain.end(), pipeline.chain.begin(), pipeline.chain.end());
  storage.codec_name = codec::name_of(layout.chain);
}

}  // namespace

void Opening::notice_once(const std::string& subject, std::string text) {
  if (std::find(subjects.begin(), subjects.end(), subject) != subjects.end()) return;
  subjects.push_back(subject);
  notices.push_back(std::move(text));
}

Index Frames::count() const { return Layout{.address = {}, .shape = shape, .chunk_shape = {}}.frames(); }

std::optional<PixelType> pixel_type_of(hid_t dataset) {
  const h5::Handle type = number_type_of(dataset);
  const std::size_t size = H5Tget_size(type);
  if (H5Tget_class(type) == H5T_FLOAT) return size <= 4 ? PixelType::f32 : PixelType::f64;
  if (H5Tget_class(type) != H5T_INTEGER) return std::nullopt;
  const bool is_signed = H5Tget_sign(type) == H5T_SGN_2;
  if (size == 1) return is_signed ? PixelType::i8 : PixelType::u8;
  if (size == 2) return is_signed ? PixelType::i16 : PixelType::u16;
  if (size <= 4) return is_signed ? PixelType::i32 : PixelType::u32;
  return is_signed ? PixelType::i64 : PixelType::u64;
}

std::shared_ptr<Array> array_of(const Node& dataset, Opening& opening) {
  const auto type = pixel_type_of(dataset.object);
  if (!type) throw Refused("{} does not hold real numbers; name a dataset of frames", dataset.name());
  Layout layout{dataset.address, h5::shape_of(dataset.object), {}, *type};
  Storage storage;
  storage.file = state_of(dataset.object);
  storage.is_direct = opening.options.route == Route::direct;
  if (storage.file.has_writer) {
    opening.notice_once("writer",
                        dataset.address.path +
                            " is being written, or its writer died; the frames that it holds now are read");
  }

  const h5::Handle creation = h5::own(H5Dget_create_plist(dataset.object), "{}", dataset.name());
  storage.is_chunked = H5Pget_layout(creation) == H5D_CHUNKED;
  storage.needs_library = H5Pget_layout(creation) == H5D_COMPACT;
  if (storage.is_chunked) {
    std::vector<hsize_t> extents(layout.shape.size());
    unsigned flags = 0;
    h5::check(H5Pget_chunk(creation, static_cast<int>(extents.size()), extents.data()), "{}", dataset.name());
    h5::check(H5Pget_chunk_opts(creation, &flags), "{}", dataset.name());
    layout.chunk_shape.assign(extents.begin(), extents.end());
    storage.has_plain_edges = (flags & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0;
  } else {
    layout.chunk_shape = one_frame_chunks(layout.shape);
    storage.stretches = stretches_of(dataset, creation, opening);
  }
  if (layout.shape.size() == 1) {
    storage.added_axes = 1;
    layout.shape.insert(layout.shape.begin(), 1);
    layout.chunk_shape.insert(layout.chunk_shape.begin(), 1);
  }
  choose_decoder(dataset, creation, layout, storage, opening);
  return std::make_shared<DatasetArray>(std::move(layout), std::move(storage));
}

std::vector<Segment> stored_frames(const Node& dataset, Opening& opening) {
  constexpr Index many_frames = Index{1} << 16;
  constexpr Index samples = 16;
  const std::shared_ptr<Array> array = array_of(dataset, opening);
  const Layout& layout = array->layout();
  std::vector<Segment> segments;
  append(segments, {layout.frames(), {{array}}});
  if (layout.frames() <= many_frames) return segments;

  // A slab is one step of the chunk grid along the first axis.
  const std::vector<Index> grid = grid_of(layout);
  const Index per_slab = limits::product(std::span(grid).subspan(1), INT64_MAX, dataset.name());
  const Index chunks = grid[0] * per_slab;
  const auto is_stored = [&](Index chunk) { return array->locate(chunk).kind != Chunk::Kind::missing; };
  Index found = 0;
  for (Index i = 0; i < samples; ++i) found += is_stored((chunks - 1) * i / (samples - 1)) ? 1 : 0;
  Index slabs = grid[0];
  if (found <= samples / 2) {
    for (Index low = 0; low < slabs;) {
      const Index middle = (low + slabs) / 2;
      if (is_stored(middle * per_slab)) {
        low = middle + 1;
      } else {
        slabs = middle;
      }
    }
    // The search took it that frames are written in order. The number of chunks shows whether they were.
    hsize_t count = 0;
    const h5::Handle space = h5::own(H5Dget_space(dataset.object), "{}", dataset.name());
    const bool is_counted = !array->is_damaged() && H5Dget_num_chunks(dataset.object, space, &count) >= 0;
    const auto stored = static_cast<Index>(count);
    if (is_counted && ceil_div(stored, per_slab) != slabs) {
      if (chunks - stored > 16 * many_frames) {
        throw Refused(
            "{} claims {} frames, but only {} scattered chunks of them were written; copy those that "
            "you need to a new file",
            dataset.name(), layout.frames(), stored);
      }
      slabs = grid[0];
    }
  }
  if (slabs < grid[0]) {
    const Index written = slabs * layout.chunk_shape[0] * (layout.frames() / layout.shape[0]);
    segments = select(segments, 0, 1, written);
    append(segments, missing_frames(layout.frames() - written, dataset.address.path,
                                    array->locate(slabs * per_slab).cause));
  }
  array->rest();
  return segments;
}

Segment missing_frames(Index count, const std::string& file, const std::string& cause) {
  return {.frames = count, .missing = cause, .missing_file = file};
}

std::vector<double> values_of(const Node& dataset) {
  if (!dataset.is_dataset()) throw Refused("{} is a group; name a dataset of numbers in it", dataset.name());
  const h5::Handle creation = h5::own(H5Dget_create_plist(dataset.object), "{}", dataset.name());
  if (pipeline_of(creation, 1, true).absent.empty()) return h5::read_numbers(dataset.object, limits::frames);

  const ReadOptions options;
  Notices unsaid;
  Opening opening{options, unsaid};
  std::vector<double> values;
  visit_frames(
      contents_of("HDF5", array_of(dataset, opening)), dataset.name(),
      [&](const std::vector<double>& frame) { values.insert(values.end(), frame.begin(), frame.end()); });
  return values;
}

}  // namespace ringfold::io::hdf5

std::shared_ptr<ringfold::io::Array> ringfold::io::hdf5_array_from(ByteView recipe, OpenFile open) {
  auto [layout, storage] = from_wire<std::pair<Layout, hdf5::Storage>>(recipe);
  return std::make_shared<hdf5::DatasetArray>(std::move(layout), std::move(storage), std::move(open));
}
