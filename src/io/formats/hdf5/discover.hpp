#pragma once

#include "io/formats/hdf5/node.hpp"

namespace ringfold::io::hdf5 {

/// The path from `root` to the frames: a dataset, or a Dectris master's group of links. `given` is what the
/// user named, if anything; a group is searched. Throws Refused unless there is exactly one answer.
std::string find_frames(const Node& root, const std::string& given, Notices& notices);

}  // namespace ringfold::io::hdf5
