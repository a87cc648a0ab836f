// What an HDF5 file says about its frames.
#pragma once

#include "io/formats/format.hpp"
#include "io/formats/hdf5/dataset.hpp"

namespace ringfold::io::hdf5 {

/// The groups around the frames, as the path to them passes them.
struct Surroundings {
  Node group;  ///< That holds the frames, or the links to them.
  std::optional<Node> entry;
  std::optional<Node> detector;  ///< The one that recorded these frames.
};

Surroundings surroundings_of(const Node& root, const std::string& path, const Node& frames, Opening& opening);

/// The invalid values, and unless only frames are wanted the mask and the state of the flat field. They come
/// from the frames' detector, and from the detector in the file where they are stored. `channel` may be
/// empty.
void read_pixel_facts(const Surroundings& around, const std::string& channel, Opening& opening,
                      Contents& contents);

/// Nothing if the detector has no pixel size.
std::optional<MasterGeometry> read_geometry(const Surroundings& around);

/// Why the last two axes of `dataset` are not rows and columns; empty if nothing says so.
std::string doubt_about_axes(const Surroundings& around, const Node& dataset);

/// The scan's shape and motors. `scan_axes` are the dataset's axes before rows and columns.
void read_scan(const Surroundings& around, const std::vector<Index>& scan_axes, Opening& opening,
               Contents& contents);

/// A dataset of numbers, or the `value` or `data` of a group that stands for a motor or a counter.
std::optional<Node> series_at(const Node& group, const std::string& name);
/// The names of those in a group that have one axis with `least` values or more. A scalar counts as 0.
std::vector<std::string> series_in(const Node& group, Index least);

/// For Format::values.
StoredValues read_values(const Address& address, const std::optional<std::string>& frames);

}  // namespace ringfold::io::hdf5
