#include "job/convert/write_stack.hpp"

#include <malloc.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "io/chunks/array.hpp"
#include "io/formats/hdf5/filters.hpp"
#include "io/formats/hyperspy.hpp"
#include "io/formats/zarr/writer.hpp"
#include "io/h5/write.hpp"
#include "job/integrate/console.hpp"

namespace ringfold::convert {
namespace {

io::Layout layout_of(const StackFile& file) { return {{file.path}, file.shape, file.chunk_shape, file.type}; }

io::Signal signal_of(const StackFile& file) {
  io::Signal signal{std::filesystem::path(file.path).stem().string(), {}};
  const std::size_t scan_axes = file.shape.size() - 2;
  for (std::size_t axis = 0; axis < scan_axes; ++axis) {
    signal.axes.push_back({scan_axes == 1 ? "frame" : fmt::format("scan_{}", axis), file.shape[axis], true});
  }
  signal.axes.push_back({"row", file.shape[scan_axes]});
  signal.axes.push_back({"column", file.shape.back()});
  return signal;
}

Index write_zarr(mpi::Communicator& ranks, const StackFile& file, const std::string& path,
                 ChunkSource& source, const job::Observer& observer) {
  const bool hyperspy = file.container == Container::zspy;
  io::ZarrWriter writer(hyperspy ? fmt::format("{}/{}", path, io::signal_array) : path,
                        {file.shape, file.chunk_shape, file.type, file.chain, file.zarr_version});
  ranks.from_root([&] {
    if (hyperspy) io::write_zspy_groups(path, signal_of(file));
    writer.create();
  });

  Index stored_bytes = 0;
  source.farm.perform = [&](Range items, ByteView, const job::Pulse& pulse) {
    Index bytes = 0;
    source.produce(
        items, [&](Index chunk, ByteView pixels) { bytes += writer.write_chunk(chunk, pixels); }, pulse);
    return to_wire(bytes);
  };
  source.farm.collect = [&](Range, ByteView result) { stored_bytes += from_wire<Index>(result); };
  job::run_farm(ranks, source.farm, observer);
  return stored_bytes;
}

void write_nexus_groups(hid_t file, const std::optional<Image<std::uint8_t>>& mask) {
  h5::set_string(file, "default", "entry");
  h5::set_string(file, "creator", fmt::format("ringfold {}", version()));
  const h5::Handle entry = h5::create_group(file, "entry", "NXentry");
  h5::set_string(entry, "default", "data");
  h5::set_string(h5::create_group(entry, "data", "NXdata"), "signal", "data");
  if (!mask) return;
  const h5::Handle instrument = h5::create_group(entry, "instrument", "NXinstrument");
  h5::write_array(h5::create_group(instrument, "detector", "NXdetector"), "pixel_mask", PixelType::u8,
                  std::array{mask->shape.rows, mask->shape.columns}, std::as_bytes(std::span(mask->values)));
}

std::string dataset_of(const StackFile& file) {
  return file.container == Container::hspy ? io::signal_array : "entry/data/data";
}

void create_hdf5(hid_t root, const StackFile& file, const ChunkSource& source) {
  if (file.container == Container::hspy) {
    io::write_hspy_groups(root, signal_of(file));
  } else {
    write_nexus_groups(root, source.pixel_mask);
  }
  const h5::Handle properties = h5::dataset_properties();
  const std::vector<hsize_t> chunk(file.chunk_shape.begin(), file.chunk_shape.end());
  h5::check(H5Pset_chunk(properties, static_cast<int>(chunk.size()), chunk.data()), "cannot chunk {}",
            file.path);
  io::set_filters(properties, file.chain);
  const h5::Handle dataset = h5::create_dataset(root, dataset_of(file), file.type, file.shape, properties);
  if (file.container == Container::nexus) h5::set_string(dataset, "interpretation", "image");
}

/// A task's result is its chunks end to end, each after one of these.
struct Envelope {
  Index chunk;
  Index bytes;
};

void append_chunk(Bytes& result, Index chunk, ByteView stored) {
  const Envelope envelope{chunk, std::ssize(stored)};
  for (const ByteView part : {ByteView(std::as_bytes(std::span(&envelope, 1))), stored}) {
    result.insert(result.end(), part.begin(), part.end());
  }
}

Index store_chunks(hid_t dataset, const StackFile& file, ByteView result) {
  const std::vector<Index> grid = io::grid_of(layout_of(file));
  std::vector<hsize_t> corner(grid.size());
  Index bytes = 0;
  while (!result.empty()) {
    Envelope envelope{};
    std::memcpy(&envelope, result.data(), sizeof envelope);
    const std::vector<Index> place = io::unravel(envelope.chunk, grid);
    std::transform(place.begin(), place.end(), file.chunk_shape.begin(), corner.begin(), std::multiplies());
    h5::check(
        H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner.data(), envelope.bytes, &result[sizeof envelope]),
        "cannot write {}", file.path);
    result = result.subspan(sizeof envelope + envelope.bytes);
    bytes += envelope.bytes;
  }
  return bytes;
}

/// Each task's chunks pass through several buffers on their way to the root. By default glibc hands these
/// back to the system, and faulting them in again costs a fifth of the run.
void keep_freed_memory() {
#ifdef M_TRIM_THRESHOLD
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
#endif
}

Index write_hdf5(mpi::Communicator& ranks, const StackFile& file, const std::string& path,
                 ChunkSource& source, const job::Observer& observer) {
  ranks.from_root([&] { h5::create_file(path, [&](hid_t root) { create_hdf5(root, file, source); }); });

  keep_freed_memory();
  Bytes stored;
  std::size_t last_size = 0;
  source.farm.perform = [&](Range items, ByteView, const job::Pulse& pulse) {
    Bytes result;
    result.reserve(last_size + last_size / 8);
    const PutChunk put = [&](Index chunk, ByteView pixels) {
      if (!file.chain.empty()) codec::encode(file.chain, pixels, stored);
      append_chunk(result, chunk, file.chain.empty() ? pixels : stored);
    };
    source.produce(items, put, pulse);
    last_size = result.size();
    return result;
  };
  if (!ranks.is_root()) {
    job::run_farm(ranks, source.farm, observer);
    return 0;
  }
  Index stored_bytes = 0;
  h5::update_file(path, [&](hid_t root) {
    h5::Handle dataset =
        h5::own(H5Dopen2(root, dataset_of(file).c_str(), H5P_DEFAULT), "cannot write {}", file.path);
    source.farm.collect = [&](Range, ByteView result) {
      stored_bytes += store_chunks(dataset, file, result);
    };
    job::run_farm(ranks, source.farm, observer);
    dataset.close("cannot write {}", file.path);
  });
  return stored_bytes;
}

}  // namespace

Index write_stack(mpi::Communicator& ranks, const StackFile& file, const std::string& path,
                  ChunkSource source, const job::Observer& observer) {
  const io::Layout layout = layout_of(file);
  // A task's chunks wait in memory until it ends. Two frames give the root time to send the next.
  constexpr Index task_bytes = Index{12} << 20;
  source.farm.work.batch = 1;
  source.farm.work.max_task =
      std::max<Index>(2, task_bytes / (layout.frame_shape().pixels() * size_of(file.type)));
  // A stalled rank that woke up would write over a chunk of the finished output.
  source.farm.work.reissue = !file.is_folder();
  return (file.is_folder() ? write_zarr : write_hdf5)(ranks, file, path, source, observer);
}

std::string summary(const StackFile& file, Index stored_bytes, double seconds) {
  return fmt::format("wrote {} in {}: {} {}, chunks of {}, {}, {} ({} a frame)", file.path,
                     job::duration_text(seconds), extents_text(file.shape), name_of(file.type),
                     extents_text(file.chunk_shape), codec::name_of(file.chain), job::size_text(stored_bytes),
                     job::size_text(stored_bytes / layout_of(file).frames()));
}

}  // namespace ringfold::convert
