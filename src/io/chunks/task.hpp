// What rank 0 tells a worker about the frames that it is to read.
#pragma once

#include <memory>

#include "base/frame.hpp"
#include "io/chunks/contents.hpp"

namespace ringfold::io {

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

/// How a group's frames reach the kernel.
enum class ReadMethod {
  failed,
  streamed,   ///< Straight from the file: plain pixels, or a bitshuffle chunk of one frame.
  fetched,    ///< The same chunk, read by the format's library.
  decoded,    ///< Where they lie in their one chunk, once decoded.
  assembled,  ///< Copied together from several.
};

ReadMethod read_method_of(const Task& task, const Group& group);

/// The steps of the chain that were applied to a chunk: how many, and the last.
std::pair<Index, const codec::Step*> applied_steps(const codec::Chain& chain, std::uint32_t skipped);

/// How the kernel would decode a chunk itself: one frame in bitshuffle with LZ4 or zstd, or in Blosc. Of a
/// Blosc chunk only its header tells for sure.
std::optional<Encoding> kernel_encoding(const Layout& layout, std::uint32_t skipped);

/// A chunk that the kernel is sure to decode itself.
bool is_kernel_chunk(const Layout& layout, std::uint32_t skipped);

}  // namespace ringfold::io
