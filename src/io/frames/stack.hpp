// Inputs as the rest of the program sees them: one stack of frames, whatever files they lie in.
#pragma once

#include <memory>

#include "io/chunks/reader.hpp"
#include "io/frames/selection.hpp"

namespace ringfold::io {

struct SourceFile {
  std::string path;  ///< Absolute.
  Index size = -1;   ///< -1 if it does not exist.
  Index modified_ns = 0;
  bool may_grow = false;  ///< It is being followed.

  void fields(auto& visit) { visit(path, size, modified_ns, may_grow); }
};

struct StackInfo {
  std::string format;
  Index frames = 0;    ///< Before --frames.
  Selection selected;  ///< By --frames.
  FrameShape shape;
  PixelType type = PixelType::u32;  ///< Of the first input. Each Frame carries its own.
  Metadata metadata;                ///< Of all the frames, whatever is selected. Masks are joined.
  Index reader_bytes = 0;           ///< An upper estimate of one reader's memory.

  void fields(auto& visit) { visit(format, frames, selected, shape, type, metadata, reader_bytes); }
};

struct Origin {
  Index file = 0;   ///< In Stack::files().
  Index index = 0;  ///< Among that file's frames; -1 for a frame that the file lacks.
};

/// Frames that are known to be lost before anything is read: those of an absent or short data file.
struct Gap {
  Range frames;
  std::string cause;  ///< Names the file.
};

/// Lives on rank 0. Frame numbers are those of the joined stack, before --frames.
class Stack {
 public:
  struct State;
  explicit Stack(std::unique_ptr<State> state);
  Stack(Stack&&) noexcept;
  Stack& operator=(Stack&&) noexcept;
  ~Stack();

  const StackInfo& info() const;
  /// Every file that the frames depend on.
  const std::vector<SourceFile>& files() const;
  Origin origin(Index frame) const;
  /// "/entry/data/data in scan_data_000003.h5, frame 2041 (41 in that file)": what goes before a Frame's
  /// error.
  std::string name_frame(Index frame) const;
  /// Those that hold a selected frame. Reading such a frame fails like any other bad frame.
  std::vector<Gap> gaps() const;

  /// Reorders `frames` so that those which share chunks are neighbours, and otherwise keeps their order.
  /// The result is true at each position where a group starts. Tasks that are cut only there decode each
  /// chunk once. With one frame per chunk nothing moves, and every position is true.
  std::vector<bool> arrange(std::span<Index> frames) const;

  /// A task for Reader::push(). Any frames in any order are right; arranged ones are fastest. Chunks are
  /// looked up here, not before. A chunk that cannot be found fails its frames on the worker.
  Bytes describe(std::span<const Index> frames);

  /// One value for each frame of the joined stack, from "FILE::NAME", or from "::NAME" in each input. A
  /// single value is repeated. Surplus values are dropped, and one that is lacking is NaN, with a notice. It
  /// is refused if more of the selected frames lack theirs. Frames that are not selected may be NaN.
  Series read_values(const std::string& spec, Notices& notices) const;
  /// How many of the first frames have their value. Never refuses.
  Index count_values(const std::string& spec) const;

  /// For a stack that may still grow: no frame from `frames` on stays selected. The selection must rise.
  void end_before(Index frames);

  State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

/// Expands globs, folders and @lists, and joins the inputs. Throws Refused.
Stack open_stack(const std::vector<std::string>& inputs, const ReadOptions& options,
                 std::span<const Slice> frames, Notices& notices);

Reader make_reader(const ReadOptions& options);

struct MeanImage {
  Image<double> image;
  Index frames = 0;
  std::vector<std::string> files{};  ///< All that were read.
};
/// A mask, dark or flat from any source. Several frames give their mean, with a notice. Throws Refused.
/// `look` sees each frame as it is stored.
MeanImage read_mean_image(
    const std::string& spec, Notices& notices,
    const std::function<void(const Metadata&, ByteView pixels, PixelType type)>& look = {});

}  // namespace ringfold::io
