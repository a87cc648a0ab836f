// What an HDF5 file says about its frames.
#pragma once

#include "io/formats/hdf5/dataset.hpp"

namespace ringfold::io::hdf5 {

/// The groups around the frames, as the path to them passes them.
struct Surroundings {
  Node group;  ///< That holds the frames, or the links to them.
  std::optional<Node> entry;
  std::optional<Node> detector;
};

Surroundings surroundings_of(const Node& root, const std::string& path, const Node& frames);

/// The mask, geometry and flat-field flag of a Dectris or NXmx master. `channel` may be empty.
void read_detector(const Surroundings& around, FrameShape shape, const std::string& channel, Opening& opening,
                   Metadata& metadata);

/// The scan's shape and motors. `scan_axes` are the dataset's axes before rows and columns.
void read_scan(const Surroundings& around, const std::vector<Index>& scan_axes, Opening& opening,
               Metadata& metadata);

}  // namespace ringfold::io::hdf5
