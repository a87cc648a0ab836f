#include "ringfold/integrator.hpp"

#include "job/memory/memory_integrator.hpp"

namespace ringfold {

struct Integrator::State {
  explicit State(const config::ResolvedSetup& resolved) : frames(resolved, 1) {}

  job::MemoryIntegrator frames;
  std::vector<Patterns> blank;
};

Integrator::Integrator(const Setup& setup, FrameShape shape, Notices* notices) {
  Notices unheard;
  const config::FrameSource frames{"the frames", shape};
  const config::ResolvedSetup resolved = config::resolve(setup, {&frames, 1}, notices ? *notices : unheard);
  for (const OutputSetup& output : setup.outputs) {
    if (output.analysis != Analysis{})
      throw Refused(
          "an Integrator does no analysis; leave it out of the setup, or use ringfold::integrate()");
  }
  state_ = std::make_shared<State>(resolved);
  for (std::size_t output = 0; output < resolved.rules.size(); ++output) {
    Patterns& patterns = state_->blank.emplace_back(Patterns{resolved.setup.outputs[output].name, {}});
    for (const matrix::Axis& axis : state_->frames.axes()[output])
      patterns.axes.push_back({axis.long_name, axis.symbol, axis.centres});
  }
}

std::vector<Patterns> Integrator::integrate(std::span<const std::byte> frames, PixelType type) const {
  const Index count = state_->frames.count_frames(frames, type);
  std::vector<Patterns> all = state_->blank;
  job::MemoryIntegrator::Call call;
  for (const RowField& field : state_->frames.layout().columns) {
    std::span<std::byte>& room = call.columns.emplace_back();
    if (field.name != "I" && field.name != "I_errors") continue;
    all[field.output].rows = count;
    std::vector<float>& values = field.name == "I" ? all[field.output].intensity : all[field.output].errors;
    values.resize(count * field.elements());
    room = std::as_writable_bytes(std::span(values));
  }
  state_->frames.integrate(frames, type, call);
  return all;
}

}  // namespace ringfold
