#include "io/formats/hdf5/writer_signs.hpp"

#include <array>
#include <cstring>

#include "base/failure.hpp"
#include "base/limits.hpp"
#include "io/formats/hdf5/node.hpp"
#include "io/formats/hdf5/probe.hpp"

namespace ringfold::io {
namespace {

std::string top_group_of(const std::string& path) {
  const auto first = path.find_first_not_of('/');
  return first == std::string::npos ? "/" : "/" + path.substr(first, path.find('/', first) - first);
}

}  // namespace

// The places are those of the HDF5 file format's specification, under "Superblock".
FileSigns signs_of_file(const std::string& path) {
  FileSigns signs;
  attempt([&] {
    const File file(path);
    const std::optional<Index> start = hdf5::find_superblock(file);
    std::array<std::uint8_t, 64> head{};
    signs.is_hdf5 = start.has_value();
    if (!start) return;
    signs.is_short = file.read_some(*start, std::as_writable_bytes(std::span(head))) < std::ssize(head);
    const int version = head[8];
    const unsigned flags = head[version < 2 ? 20 : 11];
    signs.is_open = (flags & 1U) != 0;
    signs.is_swmr = version >= 3 && (flags & 4U) != 0;
    const std::size_t width = head[version < 2 ? 13 : 9];
    if (signs.is_open || width > 8) return;
    Index end = 0;
    std::memcpy(&end, &head[(version == 0 ? 24 : version == 1 ? 28 : 12) + 2 * width], width);
    signs.is_short |= file.size() < end;
  });
  return signs;
}

DatasetSigns signs_of_dataset(const Address& address) {
  const hdf5::Node root = hdf5::open_node({address.path});
  const hdf5::Node node = hdf5::follow(root, address.dataset);
  const std::string entry = top_group_of(address.dataset);
  DatasetSigns signs{.is_lima = hdf5::is_lima_entry(entry), .has_end_time = root.has(entry + "/end_time")};
  if (!node.is_dataset()) return signs;

  const h5::Handle space = h5::own(H5Dget_space(node.object), "{}", node.name());
  std::array<hsize_t, H5S_MAX_RANK> now{};
  std::array<hsize_t, H5S_MAX_RANK> most{};
  h5::check(H5Sget_simple_extent_dims(space, now.data(), most.data()), "{}", node.name());
  signs.can_grow = now != most;

  const h5::Handle creation = h5::own(H5Dget_create_plist(node.object), "{}", node.name());
  H5D_alloc_time_t allocation = H5D_ALLOC_TIME_DEFAULT;
  h5::check(H5Pget_alloc_time(creation, &allocation), "{}", node.name());
  signs.is_allocated_ahead = H5Pget_layout(creation) != H5D_CHUNKED || allocation != H5D_ALLOC_TIME_INCR;

  if (!signs.is_lima || node.address.path != address.path) return signs;
  const double frames =
      hdf5::number_at(root, hdf5::parent_of(node.address.dataset) + "/acquisition/nb_frames").value_or(0);
  if (frames >= 1 && frames <= limits::frames) signs.acquisition_frames = static_cast<Index>(frames);
  return signs;
}

bool has_end_time(const Address& address) {
  bool found = false;
  attempt([&] { found = hdf5::open_node({address.path}).has(top_group_of(address.dataset) + "/end_time"); });
  return found;
}

}  // namespace ringfold::io
