#include "ringfold/integrator.hpp"

#include <cstring>
#include <mutex>

#include "job/integrate/matrix.hpp"

namespace ringfold {

struct Integrator::State {
  FrameShape shape;
  std::unique_ptr<job::Matrix> matrix;
  RowLayout layout;
  std::vector<Patterns> blank;
  std::mutex mutex;
  std::vector<kernel::Engine> idle;  ///< An engine is working memory, so each thread needs its own.

  kernel::Engine take_engine() {
    const std::lock_guard lock(mutex);
    if (idle.empty()) return matrix->make_engine(false);
    kernel::Engine engine = std::move(idle.back());
    idle.pop_back();
    return engine;
  }
};

Integrator::Integrator(const Setup& setup, FrameShape shape, Notices* notices)
    : state_(std::make_shared<State>()) {
  Notices unheard;
  const config::FrameSource frames{"the frames", shape};
  const config::ResolvedSetup resolved = config::resolve(setup, {&frames, 1}, notices ? *notices : unheard);
  for (const OutputSetup& output : setup.outputs) {
    if (output.analysis != Analysis{})
      throw Refused(
          "an Integrator does no analysis; leave it out of the setup, or use ringfold::integrate()");
  }
  job::Team alone;
  state_->shape = shape;
  state_->matrix = std::make_unique<job::Matrix>(alone, 0, &resolved);
  state_->matrix->build(alone, INT64_MAX);
  state_->layout = kernel::row_layout(resolved.rules);
  for (std::size_t output = 0; output < resolved.rules.size(); ++output) {
    Patterns& patterns = state_->blank.emplace_back(Patterns{resolved.setup.outputs[output].name, {}});
    for (const matrix::Axis& axis : state_->matrix->axes()[output])
      patterns.axes.push_back({axis.long_name, axis.symbol, axis.centres});
  }
}

std::vector<Patterns> Integrator::integrate(std::span<const std::byte> frames, PixelType type) const {
  const Index frame_bytes = state_->shape.pixels() * size_of(type);
  if (std::ssize(frames) % frame_bytes != 0)
    throw Refused("{} bytes are no whole number of {} frames of {}", frames.size(), name_of(type),
                  state_->shape.text());
  const Index count = std::ssize(frames) / frame_bytes;
  std::vector<MemoryStream> streams(count);
  std::vector<Frame> batch;
  std::vector<kernel::FrameUse> uses;
  for (Index row = 0; row < count; ++row) {
    streams[row] = MemoryStream(frames.subspan(row * frame_bytes, frame_bytes));
    batch.push_back({&streams[row], Encoding::pixels, type, ""});
    uses.push_back({row});
  }
  Bytes rows(count * state_->layout.row_bytes);
  kernel::Engine engine = state_->take_engine();
  engine.begin(rows);
  engine.integrate(0, batch, uses);
  engine.finish();

  std::vector<Patterns> all = state_->blank;
  for (const RowField& field : state_->layout.columns) {
    if (field.name != "I" && field.name != "I_errors") continue;
    all[field.output].rows = count;
    std::vector<float>& values = field.name == "I" ? all[field.output].intensity : all[field.output].errors;
    values.resize(count * field.elements());
    for (Index row = 0; row < count; ++row)
      std::memcpy(&values[row * field.elements()], &rows[row * state_->layout.row_bytes + field.offset],
                  field.bytes());
  }
  const std::lock_guard lock(state_->mutex);
  state_->idle.push_back(std::move(engine));
  return all;
}

}  // namespace ringfold
