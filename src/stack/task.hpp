// What rank 0 tells a worker about the frames that it is to read.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stack/contents.hpp"

namespace ringfold::stack {

/// What one array gives to a group's frames.
struct Part {
  Index layout = 0;  ///< In Task::layouts.
  std::optional<Window> window;
  std::vector<Index> places;                    ///< Of each of the group's frames among a chunk's frames.
  std::vector<std::pair<Index, Chunk>> chunks;  ///< By number: side by side, they cover the window.

  void fields(auto& visit) { visit(layout, window, places, chunks); }
};

/// Frames of a file that the worker opens, and then describes to itself.
struct Unopened {
  std::string path;
  Index frames_expected = 0;
  std::vector<Index> frames;

  void fields(auto& visit) { visit(path, frames_expected, frames); }
};

/// Neighbours in a task that share their chunks. It has `parts`, an `error` or `unopened`.
struct Group {
  Index frames = 0;
  PixelType type = PixelType::u32;
  std::uint64_t gap_value = 0;
  std::vector<Part> parts;
  std::string error;
  Fault fault = Fault::missing;
  std::optional<Unopened> unopened;

  void fields(auto& visit) { visit(frames, type, gap_value, parts, error, fault, unopened); }
};

struct Task {
  FrameShape shape;
  std::vector<Index> frames;  ///< Group after group.
  std::vector<Layout> layouts;
  std::vector<Group> groups;
  std::vector<std::shared_ptr<Array>> arrays;  ///< Of the layouts. They stay on the rank that has them.

  void fields(auto& visit) { visit(shape, frames, layouts, groups); }
};

}  // namespace ringfold::stack
