#include "compute/kernel/engine.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "compute/kernel/pass.hpp"
#include "compute/simd/targets.hpp"

namespace ringfold::kernel {
namespace {

static_assert(batch_frames == lanes);

std::vector<PackedSlab> view_slabs(const DetectorMatrix& matrix,
                                   std::span<const matrix::OutputRule> outputs) {
  if (std::ssize(matrix.slabs) != ceil_div(matrix.pixels, matrix::slab_pixels))
    throw Failed("internal error: {} slabs for {} pixels", matrix.slabs.size(), matrix.pixels);
  std::vector<PackedSlab> slabs;
  slabs.reserve(matrix.slabs.size());
  for (const ByteView slab : matrix.slabs) slabs.push_back(view_slab(slab, outputs));
  return slabs;
}

}  // namespace

struct Engine::State {
  Rows rows;
  std::vector<matrix::OutputRule> outputs;
  Index robust_bytes;
  KeptValues kept{};  ///< The detectors take turns with it.
  std::vector<std::unique_ptr<Pass>> passes{};
};

Engine::Engine(const std::vector<matrix::OutputRule>& outputs, const std::vector<DetectorMatrix>& detectors,
               bool sums_frames, Index robust_bytes)
    : state_(new State{Rows(outputs, sums_frames || detectors.size() > 1), outputs, robust_bytes}) {
  simd::choose_target();
  state_->passes.resize(detectors.size());
  for (Index detector = 0; detector < std::ssize(detectors); ++detector) {
    if (!detectors[detector].slabs.empty()) replace(detector, detectors[detector]);
  }
}

void Engine::replace(Index detector, const DetectorMatrix& matrix) {
  State& state = *state_;
  state.passes.at(detector).reset();
  state.passes[detector] = std::make_unique<Pass>(state.outputs, view_slabs(matrix, state.outputs), matrix,
                                                  state.kept, state.robust_bytes);
}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::begin(std::span<std::byte> rows) { state_->rows.begin(rows); }

void Engine::integrate(Index detector, std::span<Frame> frames, std::span<const FrameUse> uses,
                       const std::function<void()>& between) {
  Pass& pass = *state_->passes.at(detector);
  for (const FrameUse& use : uses) {
    if (!state_->rows.is_open(use.row)) throw Failed("internal error: row {} is not open", use.row);
  }
  for (Frame& frame : frames) {
    if (frame.bytes == nullptr && frame.error.empty()) frame.error = "the frame could not be read";
  }
  for (Index first = 0, count = 0; first < std::ssize(frames); first += count) {
    if (first > 0 && between) between();
    const Index most = std::min(lanes, std::ssize(frames) - first);
    for (count = 1; count < most && frames[first + count].type == frames[first].type;) ++count;
    count = pass.batch_size(count);
    pass.integrate({frames.subspan(first, count), uses.subspan(first, count), state_->rows, between});
  }
  for (std::size_t i = 0; i < frames.size(); ++i) {
    Frame& frame = frames[i];
    state_->rows.frame_done(uses[i], attempt(frame, [&] { frame.bytes->confirm(); }));
  }
}

std::vector<double> Engine::take_sums(Index row) { return state_->rows.take_sums(row); }

void Engine::put_sums(Index row, std::vector<double> sums) { state_->rows.put_sums(row, std::move(sums)); }

void Engine::finish() { state_->rows.finish(); }

Index engine_bytes(std::span<const matrix::OutputRule> outputs, Index pixels, Index summed_rows,
                   Index robust_bytes) {
  constexpr Index doubles = lanes * sizeof(double);
  Index bytes = Index{2} << 20;
  Index fewest_robust_bins = 0;
  for (const matrix::OutputRule& output : outputs) {
    bytes += output.bins() * summed_rows * Index{sizeof(BinSums)};
    if (output.reducer != Reducer::mean) {
      if (fewest_robust_bins == 0 || output.bins() < fewest_robust_bins) fewest_robust_bins = output.bins();
      continue;
    }
    // Signal, two moments and six losses, should every bin have an invalid pixel; then the slots.
    const Index per_bin = (output.error_model == ErrorModel::none ? 7 : 9) * doubles + 52;
    bytes += output.bins() * per_bin + max_slots * doubles;
  }
  if (fewest_robust_bins == 0) return bytes;
  // The largest bin is not known yet. On a flat detector it has two or three times its share.
  const Index members = std::min(pixels, 4 * pixels / fewest_robust_bins);
  return bytes + std::clamp(robust_bytes, RobustPass::bytes(pixels, members, 1),
                            RobustPass::bytes(pixels, members, lanes));
}

std::vector<std::string> simd_targets() { return simd::targets(); }

std::string simd_target() { return simd::target(); }

}  // namespace ringfold::kernel
