// Frames in, result rows out. A row depends on its own frames alone: not on their encoding, their
// neighbours in a batch or the SIMD target.
#pragma once

#include <memory>

#include "base/frame.hpp"
#include "base/row_layout.hpp"
#include "compute/matrix/slab.hpp"

namespace ringfold::geometry {
struct Placement;
}
namespace ringfold::matrix {
struct Regrouping;
}

namespace ringfold::kernel {

/// Frames that share one pass over the matrix.
inline constexpr Index batch_frames = 16;

/// Rises whenever the same frame and matrix may give other bits, however slightly.
inline constexpr Index arithmetic_version = 2;

/// What clipping and the median may take, unless the engine is told otherwise.
inline constexpr Index default_robust_bytes = Index{320} << 20;

/// A slab in the kernel's own form: plain bytes without pointers, so ranks can share them. The size is a
/// multiple of 64, and the bytes must lie at an 8-byte boundary when they are used.
Bytes pack_slab(const matrix::Slab& slab, std::span<const matrix::OutputRule> outputs);

RowLayout row_layout(std::span<const matrix::OutputRule> outputs);

/// One detector at one position. The slabs are borrowed while the engine uses them.
struct DetectorMatrix {
  Index pixels = 0;
  std::vector<ByteView> slabs;  ///< If there are none, Engine::replace() must bring them.
  matrix::InvalidValues invalid;
  /// Empty, or for each output, if its slabs have groups of pixels in the place of bins.
  std::vector<std::shared_ptr<const matrix::Regrouping>> regroupings{};
};

/// A frame's place in the result.
struct FrameUse {
  Index row = 0;                                   ///< Among the rows given to begin().
  double monitor = 1;                              ///< Multiplies the frame's normalisation.
  const geometry::Placement* placement = nullptr;  ///< Where that differs from frame to frame.
};

class Engine {
 public:
  /// With several detectors, or with `sums_frames`, a row is the sum of several frames' sums, added in the
  /// order in which they are given. Clipping and the median keep a batch's values; to stay within
  /// `robust_bytes` they take fewer frames at a time, down to one.
  Engine(const std::vector<matrix::OutputRule>& outputs, const std::vector<DetectorMatrix>& detectors,
         bool sums_frames, Index robust_bytes = default_robust_bytes);
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  /// For a detector that has moved. The open rows keep their sums.
  void replace(Index detector, const DetectorMatrix& matrix);

  /// Opens whole rows of row_layout(), at an 8-byte boundary.
  void begin(std::span<std::byte> rows);

  /// Any number of frames, of any mix of types and encodings; a multiple of batch_frames is fastest. A
  /// frame that cannot be read or decoded gets its `error` set, and leaves the others untouched.
  /// So does one whose results are beyond the range of float32. `between` is called between batches, and
  /// several times a second during clipping and the median. It may throw to give up the open rows.
  void integrate(Index detector, std::span<Frame> frames, std::span<const FrameUse> uses,
                 const std::function<void()>& between = {});

  /// Moves an open row's undivided sums out, or in, where rows are summed. The sums of engines with the same
  /// outputs may be added element by element. A row that no frame has reached has none.
  std::vector<double> take_sums(Index row);
  void put_sums(Index row, std::vector<double> sums);

  /// Completes the rows. One that had a failed frame, or no frame, is NaN throughout.
  void finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// An upper estimate of one engine's working memory, beside the slabs and the rows.
Index engine_bytes(std::span<const matrix::OutputRule> outputs, Index pixels, Index summed_rows,
                   Index robust_bytes = default_robust_bytes);

/// The SIMD target in use, and all that this build can run on this CPU, best first.
std::string simd_target();
std::vector<std::string> simd_targets();

}  // namespace ringfold::kernel
