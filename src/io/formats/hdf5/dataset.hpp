// The frames of HDF5 datasets, stored or virtual.
#pragma once

#include <map>
#include <memory>

#include "io/chunks/contents.hpp"
#include "io/formats/hdf5/node.hpp"

namespace ringfold::io::hdf5 {

/// What the opening of one input shares.
struct Opening {
  const ReadOptions& options;
  Notices& notices;
  std::vector<std::string> files{};      ///< That were passed on the way to the frames.
  std::vector<std::string> revisions{};  ///< For Metadata.

  /// Adds a notice unless one about `subject` has been given.
  void notice_once(const std::string& subject, std::string text);
  std::vector<std::string> subjects{};
};

/// A dataset's frames, in C order over its scan axes.
struct Frames {
  std::vector<Index> shape;
  PixelType type = PixelType::u32;
  std::vector<Segment> segments;

  Index count() const;
  FrameShape frame_shape() const { return {shape[shape.size() - 2], shape.back()}; }
};

/// Nothing if the dataset does not hold numbers.
std::optional<PixelType> pixel_type_of(hid_t dataset);

/// Of a dataset that is not virtual. One with a single axis is a frame of one row.
std::shared_ptr<Array> array_of(const Node& dataset, Opening& opening);

/// All of an array's frames. Where its header claims very many, those that were never written are found here,
/// at once, and not one by one during the run.
std::vector<Segment> stored_frames(const Node& dataset, Opening& opening);

/// Virtual datasets are resolved to their sources' arrays. Throws Refused.
Frames frames_of(const Node& dataset, Opening& opening);

/// The frames of a Dectris master's data_000001, data_000002, ... in `group`; nothing if it has none.
std::optional<Frames> linked_frames(const Node& group, const std::optional<Node>& detector, Opening& opening);
bool has_linked_frames(const Node& group);
/// Says so where a Dectris detector was set up for another number of images.
void check_image_count(const Node& detector, Index images, Opening& opening);

Segment missing_frames(Index count, const std::string& file, const std::string& cause);

/// All of a small numeric dataset, whatever its filters.
std::vector<double> values_of(const Node& dataset);

}  // namespace ringfold::io::hdf5
