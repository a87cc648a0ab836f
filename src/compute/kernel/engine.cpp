#include "compute/kernel/engine.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <map>

#include "compute/codec/bit_planes.hpp"
#include "compute/kernel/linear_pass.hpp"
#include "compute/kernel/robust_pass.hpp"

namespace ringfold::kernel {
namespace {

static_assert(batch_frames == lanes);

/// Robust results keep whole frames in memory, so their batches are smaller.
constexpr Index whole_frames = 4;

std::vector<PackedSlab> view_slabs(const DetectorMatrix& matrix,
                                   std::span<const matrix::OutputRule> outputs) {
  if (std::ssize(matrix.slabs) != ceil_div(matrix.pixels, matrix::slab_pixels))
    throw Failed("internal error: {} slabs for {} pixels", matrix.slabs.size(), matrix.pixels);
  std::vector<PackedSlab> slabs;
  slabs.reserve(matrix.slabs.size());
  for (const ByteView slab : matrix.slabs) slabs.push_back(view_slab(slab, outputs));
  return slabs;
}

ByteView whole_frame(const Frame& frame, Index pixels, Bytes& buffer) {
  const Index size = pixels * size_of(frame.type);
  if (frame.encoding == Encoding::pixels) {
    expect_pixels(frame, pixels);
    const ByteView bytes = frame.bytes->window(0, size);
    if (std::ssize(bytes) < size) throw CorruptData("the frame is cut short at byte {}", bytes.size());
    return bytes;
  }
  buffer.resize(size);
  codec::decode_bitshuffle_lz4(*frame.bytes, size_of(frame.type), buffer);
  return buffer;
}

class Detector {
 public:
  Detector(const DetectorMatrix& matrix, std::span<const matrix::OutputRule> outputs)
      : pixels_(matrix.pixels),
        invalid_(matrix.invalid),
        slabs_(view_slabs(matrix, outputs)),
        linear_(outputs, slabs_, pixels_),
        robust_(outputs, slabs_, pixels_) {}

  Index batch_size() const { return robust_.empty() ? lanes : whole_frames; }

  /// One batch, of one pixel type.
  void integrate(std::span<Frame> frames, std::span<const FrameUse> uses, Rows& rows) {
    const Validity& validity = validity_.try_emplace(frames[0].type, frames[0].type, invalid_).first->second;
    if (robust_.empty()) return linear_.integrate(frames, uses, validity, rows);

    std::array<MemoryStream, whole_frames> streams;
    std::array<Frame, whole_frames> decoded;
    for (std::size_t i = 0; i < frames.size(); ++i) {
      attempt(frames[i], [&] { streams[i] = MemoryStream(whole_frame(frames[i], pixels_, buffers_[i])); });
      decoded[i] = {&streams[i], Encoding::pixels, frames[i].type, frames[i].error};
      if (frames[i].error.empty()) robust_.integrate(streams[i].window(0, 0), uses[i], validity, rows);
    }
    linear_.integrate(std::span(decoded).first(frames.size()), uses, validity, rows);
  }

 private:
  Index pixels_;
  matrix::InvalidValues invalid_;
  std::map<PixelType, Validity> validity_;
  std::vector<PackedSlab> slabs_;
  LinearPass linear_;
  RobustPass robust_;
  std::array<Bytes, whole_frames> buffers_;
};

}  // namespace

struct Engine::State {
  Rows rows;
  std::vector<std::unique_ptr<Detector>> detectors;
};

Engine::Engine(const std::vector<matrix::OutputRule>& outputs, const std::vector<DetectorMatrix>& detectors,
               bool sums_frames)
    : state_(new State{Rows(outputs, sums_frames || detectors.size() > 1), {}}) {
  for (const DetectorMatrix& matrix : detectors)
    state_->detectors.push_back(std::make_unique<Detector>(matrix, outputs));
}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::begin(std::span<std::byte> rows) { state_->rows.begin(rows); }

void Engine::integrate(Index detector, std::span<Frame> frames, std::span<const FrameUse> uses,
                       const std::function<void()>& between) {
  Detector& passes = *state_->detectors.at(detector);
  for (Frame& frame : frames) {
    if (frame.bytes == nullptr && frame.error.empty()) frame.error = "the frame could not be read";
  }
  for (Index first = 0, count = 0; first < std::ssize(frames); first += count) {
    if (first > 0 && between) between();
    const Index most = std::min(passes.batch_size(), std::ssize(frames) - first);
    for (count = 1; count < most && frames[first + count].type == frames[first].type;) ++count;
    passes.integrate(frames.subspan(first, count), uses.subspan(first, count), state_->rows);
  }
  for (std::size_t i = 0; i < frames.size(); ++i) {
    Frame& frame = frames[i];
    state_->rows.frame_done(uses[i], attempt(frame, [&] { frame.bytes->confirm(); }));
  }
}

void Engine::finish() { state_->rows.finish(); }

Index engine_bytes(std::span<const matrix::OutputRule> outputs, Index pixels, Index summed_rows) {
  constexpr Index doubles = lanes * sizeof(double);
  Index bytes = Index{2} << 20;
  bool whole = false;
  for (const matrix::OutputRule& output : outputs) {
    bytes += output.bins() * summed_rows * Index{sizeof(BinSums)};
    if (output.reducer != Reducer::mean) {
      whole = true;
      continue;
    }
    // Signal, two moments and four losses, should every bin have an invalid pixel; then the slots.
    const Index per_bin = (output.error_model == ErrorModel::none ? 5 : 7) * doubles + 36;
    bytes += output.bins() * per_bin + max_slots * doubles;
  }
  return bytes + (whole ? pixels * (whole_frames * 8 + 4) : 0);
}

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets())
    names.emplace_back(hwy::TargetName(target));
  return names;
}

std::string simd_target() { return simd_targets().front(); }

}  // namespace ringfold::kernel
