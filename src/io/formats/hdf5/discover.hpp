#pragma once

#include "io/formats/hdf5/dataset.hpp"
#include "io/formats/parts/choose.hpp"

namespace ringfold::io::hdf5 {

/// The path from `root` to the frames: a dataset, or a Dectris master's group of links. `given` is what the
/// user named, if anything; a group, such as one entry, is searched. Throws Refused unless there is one
/// answer.
std::string find_frames(const Node& root, const std::string& given, Opening& opening);

struct Stacks {
  std::vector<FoundArray> arrays;
  bool has_unread_part = false;  ///< It lies in a file that cannot be opened.
};
/// The frames of each detector at or under `path`, which need not exist. Spectra, darks and flats are none.
Stacks stacks_in(const Node& root, const std::string& path);

/// BLISS names its scans 1.1, 2.1, ..., and puts the dataset's name before these in the files above.
bool is_scan_name(const std::string& name);

}  // namespace ringfold::io::hdf5
