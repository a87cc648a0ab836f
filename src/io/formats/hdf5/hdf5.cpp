#include "io/formats/hdf5/hdf5.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/formats/hdf5/discover.hpp"
#include "io/formats/hdf5/metadata.hpp"
#include "io/formats/hdf5/probe.hpp"
#include "io/formats/parts/choose.hpp"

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

/// Lima2 stores frame, channel, row, column.
bool is_lima(const Surroundings& around) {
  if (!around.detector) return false;
  return around.detector->has("frame_idx") ||
         string_at(*around.detector, "type").value_or("").starts_with("lima") ||
         (around.entry && is_lima_entry(around.entry->address.dataset));
}

/// The names along a threshold axis; none if the second axis is not one.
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
  if (!is_channel_axis && shape[1] > 1 && is_lima(around)) {
    for (Index i = 0; i < std::min<Index>(shape[1], 64); ++i) names.push_back(std::to_string(i));
  }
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
  if (wanted.empty() && names.size() > 1 && names.front() == "0")
    opening.revisions.emplace_back("the second axis holds channels, of which the first is used");
  frames.segments = select(frames.segments, channel, frames.shape[1], frames.shape[0]);
  frames.shape.erase(frames.shape.begin() + 1);
  return channel < std::ssize(names) ? names[channel] : "";
}

Contents contents_from(Frames frames) {
  return {"HDF5", frames.frame_shape(), frames.type, std::move(frames.segments), {}, {}};
}

/// Where the frames lie, run by run.
std::string sources_of(const Frames& frames) {
  std::string text;
  for (const Segment& run : frames.segments) {
    text += fmt::format("\n{}", run.frames);
    for (const Piece& piece : run.pieces) {
      text += fmt::format(" {} {} {} {}", piece.array->layout().address.text(), piece.first,
                          run.frames > 1 ? piece.step : 1, piece.window.has_value());
    }
  }
  return text;
}

/// The frames of a group of Dectris-style links. A dataset beside the links, as nexgen writes one, says which
/// of their frames belong to this file; `path` then becomes its path.
Frames master_frames(const Surroundings& around, std::string& path, Opening& opening) {
  std::string name = h5::string_attribute(around.group.object, "signal").value_or("data");
  if (name.starts_with("data_0") || !around.group.has(name)) name = "data";
  const auto beside = try_follow(around.group, name);
  const auto first_link = try_follow(around.group, "data_000001");
  if (!beside || !beside->is_dataset() || h5::shape_of(beside->object).size() < 2 ||
      (first_link && first_link->identity() == beside->identity()))
    return linked_frames(around.group, around.detector, opening).value();

  Frames chosen = frames_of(*beside, opening);
  try {
    Frames linked = linked_frames(around.group, around.detector, opening).value();
    if (linked.shape == chosen.shape && sources_of(linked) == sources_of(chosen)) return linked;
    if (sources_of(linked) != sources_of(chosen))
      opening.revisions.push_back(
          fmt::format("the frames are those of {}/{}, not of the links beside it", path, name));
  } catch (const Refused& error) {
    opening.notices.push_back(
        fmt::format("using {}/{}; the links beside it fail: {}", path, name, error.what()));
  }
  path += "/" + name;
  return chosen;
}

/// Lima2's receivers each write some of a run's frames, and number them.
std::vector<Index> places_of(const Surroundings& around, Index frames) {
  const auto numbers = around.detector ? try_follow(*around.detector, "frame_idx") : std::nullopt;
  if (!numbers || !numbers->is_dataset()) return {};
  const std::vector<double> values = values_of(*numbers);
  const auto is_place = [](double value) { return value >= 0 && value < 0x1p53; };
  if (std::ssize(values) < frames || !std::all_of(values.begin(), values.begin() + frames, is_place)) {
    throw Refused("{} does not number each of the {} frames beside it; name the run's master file",
                  numbers->name(), frames);
  }
  return {values.begin(), values.begin() + frames};
}

/// What else the groups around the frames hold that a user would expect to be read, or to be left out.
void note_neighbours(const Surroundings& around, const std::string& path, Index frames, Opening& opening) {
  const std::string& file = around.group.address.path;
  if (const auto more = h5::strings_attribute(around.group.object, "auxiliary_signals"); !more.empty())
    opening.notices.push_back(
        fmt::format("using {}::{}, and not the signals {} beside it", file, path, list_arrays(more)));
  auto keys = try_follow(around.group, "image_key");
  if (!keys && around.detector) keys = try_follow(*around.detector, "image_key");
  if (!keys || !keys->is_dataset() || !pixel_type_of(keys->object)) return;
  const std::vector<double> key = values_of(*keys);
  std::vector<std::string> slices;
  for (auto first = std::ranges::find(key, 0); first != key.end();) {
    const auto end = std::find_if(first, key.end(), [](double value) { return value != 0; });
    slices.push_back(fmt::format("{}:{}", first - key.begin(), end - key.begin()));
    first = std::find(end, key.end(), 0);
  }
  if (const Index others = frames - std::ranges::count(key, 0); std::ssize(key) == frames && others > 0) {
    opening.notices.push_back(
        fmt::format("{} marks {} of the frames as darks, flats or invalid{}", keys->name(), others,
                    slices.empty() ? "" : "; --frames " + join(slices, ",") + " leaves them out"));
  }
}

Contents open(const Address& address, const ReadOptions& options, Notices& notices) {
  Opening opening{options, notices};
  if (options.frames_only && !address.dataset.empty()) {
    // A worker must get the very array that rank 0 described, with any channel axis.
    if (const Node named = open_node(address); named.is_dataset())
      return contents_from(frames_of(named, opening));
  }

  const Node root = open_node({address.path});
  std::string path = find_frames(root, address.dataset, opening);
  const Node node = follow(root, path);
  const Surroundings around = surroundings_of(root, path, node, opening);
  Frames frames = node.is_group() ? master_frames(around, path, opening) : frames_of(node, opening);
  const bool is_master = node.is_group() && follow(root, path).is_group();
  if (around.detector && (is_master || (frames.shape.size() > 2 && !has_linked_frames(around.group))))
    check_image_count(*around.detector, frames.shape.size() == 3 ? frames.count() : frames.shape.front(),
                      opening);
  const std::string channel = choose_channel(around, frames, opening);

  const std::vector<Index> scan_axes(frames.shape.begin(), frames.shape.end() - 2);
  Contents contents = contents_from(std::move(frames));
  if (is_master) contents.format = "HDF5 (Dectris master)";
  contents.dataset = path;
  read_pixel_facts(around, channel, opening, contents);
  if (!options.frames_only) {
    contents.doubt = doubt_about_axes(around, node);
    contents.places = places_of(around, contents.frames());
    contents.metadata.geometry = read_geometry(around);
    read_scan(around, scan_axes, opening, contents);
    note_neighbours(around, path, contents.frames(), opening);
  }
  contents.metadata.revisions = std::move(opening.revisions);
  contents.other_files = std::move(opening.files);
  return contents;
}

}  // namespace
}  // namespace hdf5

Format hdf5_format() {
  return {.name = "HDF5",
          .extensions = {".h5", ".hdf5", ".hdf", ".nxs", ".nx", ".nx5", ".hspy", ".emd", ".cxi"},
          .recognises = hdf5::recognises,
          .open = hdf5::open,
          .values = hdf5::read_values};
}

}  // namespace ringfold::io
