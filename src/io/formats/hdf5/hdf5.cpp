#include "io/formats/hdf5/hdf5.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/formats/hdf5/discover.hpp"
#include "io/formats/hdf5/metadata.hpp"
#include "io/formats/hdf5/probe.hpp"

namespace ringfold::io {
namespace hdf5 {
namespace {

bool recognises(const Candidate& candidate) {
  if (candidate.is_folder) return false;
  const std::string_view head(reinterpret_cast<const char*>(candidate.head.data()), candidate.head.size());
  if (head.starts_with("\x89HDF")) return true;
  // A user block may hold anything, so only a file that no other format would claim is searched.
  const auto claims = [&](const Format& format) {
    return format.recognises != recognises &&
           std::count(format.extensions.begin(), format.extensions.end(), candidate.extension) > 0;
  };
  return std::none_of(formats().begin(), formats().end(), claims) && find_superblock(File(candidate.path));
}

/// The names along a Dectris threshold axis; none if the second axis is not one.
std::vector<std::string> channel_names(const Surroundings& around, const std::vector<Index>& shape) {
  std::vector<std::string> names;
  if (shape.size() != 4) return names;
  if (const auto listed = try_follow(around.group, "channel");
      listed && listed->is_dataset() && !pixel_type_of(listed->object)) {
    names = h5::read_strings(listed->object);
  }
  if (std::ssize(names) == shape[1]) return names;
  const auto axes = h5::strings_attribute(around.group.object, "axes");
  const bool is_channel_axis = (axes.size() > 1 && axes[1] == "channel") || has_linked_frames(around.group) ||
                               (around.detector && try_follow(*around.detector, "threshold_1_channel"));
  names.clear();
  for (Index i = 0; is_channel_axis && i < std::min<Index>(shape[1], 64); ++i)
    names.push_back(fmt::format("threshold_{}", i + 1));
  return names;
}

/// Removes the threshold axis, if there is one, and returns the name of the channel that is left.
std::string choose_channel(const Surroundings& around, Frames& frames, Opening& opening) {
  const std::string& wanted = opening.options.channel;
  std::vector<std::string> names = channel_names(around, frames.shape);
  const std::string& file = around.group.address.path;
  if (names.empty() && wanted.empty()) return "";
  if (frames.shape.size() != 4) throw Refused("{} has no channel axis; leave out --channel", file);
  Index channel = std::find(names.begin(), names.end(), wanted) - names.begin();
  if (channel == std::ssize(names)) channel = wanted.empty() ? 0 : to_integer(wanted).value_or(-1);
  if (channel < 0 || channel >= frames.shape[1])
    throw Refused("{} has no channel {}; pass {}a number below {}", file, in_quotes(wanted),
                  names.empty() ? "" : join(names, ", ") + " or ", frames.shape[1]);
  if (wanted.empty() && names.size() > 1)
    opening.notices.push_back(fmt::format("{} has the channels {}; using {}, and --channel chooses another",
                                          file, join(names, ", "), names[0]));
  frames.segments = select(frames.segments, channel, frames.shape[1], frames.shape[0]);
  frames.shape.erase(frames.shape.begin() + 1);
  return channel < std::ssize(names) ? names[channel] : "";
}

Contents contents_from(Frames frames) {
  return {"HDF5", frames.frame_shape(), frames.type, std::move(frames.segments), {}, {}};
}

Contents open(const Address& address, const ReadOptions& options, Notices& notices) {
  Opening opening{options, notices};
  if (options.frames_only && !address.dataset.empty()) {
    // A worker must get the very array that rank 0 described, with any channel axis.
    if (const Node named = open_node(address); named.is_dataset())
      return contents_from(frames_of(named, opening));
  }

  const Node root = open_node({address.path});
  const std::string path = find_frames(root, address.dataset, notices);
  const Node node = follow(root, path);
  const Surroundings around = surroundings_of(root, path, node);
  std::optional<Frames> linked = linked_frames(node, around.detector, opening);
  Frames frames = linked ? std::move(*linked) : frames_of(node, opening);
  const std::string channel = choose_channel(around, frames, opening);

  const std::vector<Index> scan_axes(frames.shape.begin(), frames.shape.end() - 2);
  Contents contents = contents_from(std::move(frames));
  if (node.is_group()) contents.format = "HDF5 (Dectris master)";
  contents.dataset = path;
  if (!options.frames_only) {
    read_detector(around, contents.shape, channel, opening, contents.metadata);
    read_scan(around, scan_axes, opening, contents.metadata);
  }
  contents.other_files = std::move(opening.files);
  return contents;
}

Node find_values(const Node& root, const std::string& path, const std::optional<std::string>& frames) {
  if (frames && !path.starts_with('/')) {
    const std::string entry = frames->substr(0, frames->find('/', 1));
    for (const std::string& place :
         {parent_of(*frames), *frames, entry, entry + "/measurement", entry + "/instrument/positioners"}) {
      if (auto node = try_follow(root, fmt::format("{}/{}", place, path)); node && node->is_dataset())
        return std::move(*node);
    }
  }
  return follow(root, path);
}

}  // namespace
}  // namespace hdf5

Format hdf5_format() {
  return {"HDF5",
          {".h5", ".hdf5", ".hdf", ".nxs", ".nx", ".nx5", ".hspy", ".emd", ".cxi"},
          hdf5::recognises,
          hdf5::open};
}

Series read_hdf5_values(const Address& address, const std::optional<std::string>& frames) {
  const hdf5::Node node = hdf5::find_values(hdf5::open_node({address.path}), address.dataset, frames);
  // BLISS and NeXus name a counter by its group.
  std::vector<std::string> words = split(address.dataset, '/');
  std::erase(words, "");
  if (words.size() > 1 && (words.back() == "data" || words.back() == "value")) words.pop_back();
  return {words.empty() ? "" : words.back(), h5::string_attribute(node.object, "units").value_or(""),
          hdf5::values_of(node)};
}

}  // namespace ringfold::io
