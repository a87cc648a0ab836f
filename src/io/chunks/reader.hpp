// The worker's side: tasks in, batches of frames out.
#pragma once

#include <memory>

#include "base/frame.hpp"
#include "io/chunks/input_file.hpp"
#include "io/chunks/task.hpp"

namespace ringfold::io {

/// Valid until the reader's next call of next().
struct Batch {
  std::span<Frame> frames;
  std::span<const Index> numbers;  ///< In the joined stack.

  bool empty() const { return frames.empty(); }
};

/// Whether a reader finds the content of each frame; see frame_hash.hpp.
enum class Hashing {
  none,
  along,  ///< As the frames are used.
  alone,  ///< Nothing else is wanted: no chunk is decoded, and a frame may have no bytes.
};

class Reader {
 public:
  static constexpr Index batch_frames = 16;
  using Opener = std::function<Contents(const Address&)>;

  /// make_reader() supplies the opener. One reader can serve tasks of different stacks.
  Reader(const ReadOptions& options, Opener opener);
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  /// Queues a task from Stack::describe(). Queue the next one early, and its first bytes are fetched while
  /// the last batch of the present one is computed.
  void push(ByteView task);
  void push(Task task);

  /// The oldest task's next frames, in the order in which they were listed: batch_frames of them, or fewer
  /// at its end or where memory is short. One empty batch ends each task. A frame that cannot be read has
  /// its `error` set, and spoils no other.
  Batch next();

  /// One of the files that it keeps open. Throws IoError.
  std::shared_ptr<const InputFile> file(const std::string& path);

  void set_hashing(Hashing hashing);
  /// Of a frame of the present batch, after its last use.
  std::uint64_t content(Index frame_in_batch);

  /// Forgets the queued tasks.
  void clear();

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Decodes a frame of a batch to `pixels`, which has its size at `type`. Returns false, with the frame's
/// `error` set, if it has failed, fails now or is of another type.
bool copy_pixels(Frame& frame, PixelType type, std::span<std::byte> pixels);

}  // namespace ringfold::io
