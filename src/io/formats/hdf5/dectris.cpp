// Dectris masters that link to numbered data files. A file that is lost or short leaves a gap of its size.
#include <algorithm>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/hdf5/dataset.hpp"

namespace ringfold::io::hdf5 {
namespace {

struct DataFile {
  Index slot = 0;  ///< 0 for data_000001.
  std::string path;
  std::optional<Frames> frames{};
  std::string failure{};
  Index first = -1;    ///< By its attributes: the number of its first image,
  Index declared = 0;  ///< and how many it is meant to hold.

  Index held() const { return !frames ? 0 : frames->shape.size() == 2 ? 1 : frames->shape.front(); }
};

std::vector<std::pair<Index, std::string>> numbered_links(const Node& group) {
  std::vector<std::pair<Index, std::string>> links;
  if (!group.is_group()) return links;
  for (const std::string& name : h5::children(group.object)) {
    const auto number =
        name.starts_with("data_") && name.size() == 11 ? to_integer(name.substr(5)) : std::nullopt;
    if (number && *number >= 0) links.emplace_back(*number, name);
  }
  return links;
}

Index count_in(std::optional<double> value, Index otherwise) {
  return value && *value >= 0 && *value <= limits::frames ? static_cast<Index>(*value) : otherwise;
}

/// 0 if the detector does not say.
Index images_announced(const Node& detector) {
  return count_in(number_at(detector, "detectorSpecific/nimages"), 0) *
         count_in(number_at(detector, "detectorSpecific/ntrigger"), 1);
}

DataFile open_data_file(const Node& group, const std::string& link, Index slot, Opening& opening) {
  DataFile file{slot, linked_file(group, link).value_or(group.address.path)};
  std::optional<Node> dataset;
  try {
    dataset = follow(group, link);
  } catch (const TooDeep&) {
    throw;
  } catch (const Error& error) {
    file.failure = error.what();
    return file;
  }
  file.frames = frames_of(*dataset, opening);
  file.first = count_in(h5::number_attribute(dataset->object, "image_nr_low"), -1);
  const Index last = count_in(h5::number_attribute(dataset->object, "image_nr_high"), -1);
  file.declared = std::max(file.held(), file.first < 0 ? 0 : last - file.first + 1);
  return file;
}

/// The image at which each file's share starts, and then the end of the last.
std::vector<Index> shares_of(const std::vector<DataFile>& files, Index expected) {
  Index per_file = 0;
  Index held = 0;
  bool is_numbered = true;
  bool is_whole = true;
  const DataFile* first = nullptr;
  const DataFile* previous = nullptr;
  for (const DataFile& file : files) {
    is_whole &= file.frames && file.slot == &file - files.data();
    if (!file.frames) continue;
    is_numbered &= file.first >= (previous != nullptr ? previous->first + previous->held() : 0);
    per_file = std::max(per_file, file.declared);
    held += file.held();
    if (first == nullptr) first = &file;
    previous = &file;
  }
  // The last file is short by nature, so where it is the only one left, its size says little about the rest.
  if (first == &files.back() && first->slot > 0) {
    const Index before = expected > 0 ? expected - first->declared : first->first - 1;
    if (before % first->slot == 0) per_file = std::max(per_file, before / first->slot);
  }
  const Index number_of_start = first->first - first->slot * per_file;

  std::vector<Index> starts;
  Index end = 0;
  for (const DataFile& file : files) {
    Index start = file.slot * per_file;
    if (is_numbered && file.frames) {
      start = file.first - number_of_start;
    } else if (is_numbered || (is_whole && held >= expected)) {
      start = end;
    }
    starts.push_back(start);
    end = start + (file.frames ? file.declared : per_file);
  }
  const Index least = starts.back() + files.back().declared;
  // A count that the links could never hold says nothing about how long the last file should be.
  const Index most = starts.back() + per_file;
  if (expected > most && files.back().frames) expected = least;
  starts.push_back(expected > 0 ? std::clamp(expected, least, most) : end);
  for (auto i = std::ssize(files) - 1; i >= 0; --i) starts[i] = std::min(starts[i], starts[i + 1]);
  starts.front() = files.front().frames ? starts.front() : 0;
  return starts;
}

}  // namespace

bool has_linked_frames(const Node& group) { return !numbered_links(group).empty(); }

void check_image_count(const Node& detector, Index images, Opening& opening) {
  const Index announced = images_announced(detector);
  if (announced == 0 || announced == images) return;
  opening.notices.push_back(fmt::format("{} was set up for {} frames, but {} {}", detector.address.path,
                                        announced, images < announced ? "links to only" : "holds", images));
}

std::optional<Frames> linked_frames(const Node& group, const std::optional<Node>& detector,
                                    Opening& opening) {
  const auto links = numbered_links(group);
  if (links.empty()) return std::nullopt;
  std::vector<DataFile> files;
  files.reserve(links.size());
  for (const auto& [number, link] : links)
    files.push_back(open_data_file(group, link, number - links.front().first, opening));
  const auto model =
      std::find_if(files.begin(), files.end(), [](const DataFile& file) { return file.frames.has_value(); });
  if (model == files.end())
    throw Refused("{} holds no frames itself, and none of its data files can be read: {}", group.address.path,
                  files.front().failure);

  const std::vector<Index> starts = shares_of(files, detector ? images_announced(*detector) : 0);
  Frames all{model->frames->shape, model->frames->type, {}};
  if (all.shape.size() == 2) all.shape.insert(all.shape.begin(), 1);
  all.shape.front() = 1;
  const Index per_image = all.count();  // Above 1 with a threshold axis.
  all.shape.front() = limits::check(starts.back(), limits::frames / std::max<Index>(per_image, 1),
                                    group.name() + ": the images");

  for (std::size_t i = 0; i < files.size(); ++i) {
    DataFile& file = files[i];
    if (file.frames) {
      if (file.frames->frame_shape() != all.frame_shape() ||
          file.frames->count() != file.held() * per_image) {
        throw Refused(
            "{} has frames of {}, unlike the other data files of {}; check that it belongs to this series",
            file.path, file.frames->frame_shape().text(), group.address.path);
      }
      for (Segment& segment : file.frames->segments) append(all.segments, std::move(segment));
      file.failure =
          fmt::format("{} holds only {} of its {} frames; choose the frames that exist with --frames",
                      file.path, file.held(), starts[i + 1] - starts[i]);
    }
    append(all.segments,
           missing_frames((starts[i + 1] - starts[i] - file.held()) * per_image, file.path, file.failure));
  }
  return all;
}

}  // namespace ringfold::io::hdf5
