#pragma once

#include "io/formats/hdf5/dataset.hpp"

namespace ringfold::io::hdf5 {

/// The path from `root` to the frames: a dataset, or a Dectris master's group of links. `given` is what the
/// user named, if anything; a group, such as one entry, is searched. Throws Refused unless there is one
/// answer.
std::string find_frames(const Node& root, const std::string& given, Opening& opening);

}  // namespace ringfold::io::hdf5
