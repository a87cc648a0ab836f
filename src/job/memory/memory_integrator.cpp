#include "job/memory/memory_integrator.hpp"

#include <atomic>
#include <cstring>
#include <deque>
#include <future>

#include "base/limits.hpp"
#include "job/pass/stack_source.hpp"
#include "job/team/threads.hpp"

namespace ringfold::job {

/// One thread's share of a call.
class MemoryIntegrator::Worker final : public Consumer {
 public:
  Worker(MemoryIntegrator& owner, const Call& call) : owner_(owner), call_(call), engine_(take_engine()) {}

  /// An engine that an error has stopped halfway is not used again.
  void return_engine() {
    const std::lock_guard lock(owner_.mutex_);
    owner_.idle_.push_back(std::move(engine_));
  }

  void open_rows(std::span<const Index> rows) override {
    numbers_.assign(rows.begin(), rows.end());
    rows_.resize(rows.size() * owner_.layout_.row_bytes);
    engine_.begin(rows_);
  }

  void add(Index detector, std::span<Frame> frames, std::span<const kernel::FrameUse> uses,
           const Heartbeat& heartbeat) override {
    std::vector<kernel::FrameUse> monitored(uses.begin(), uses.end());
    for (kernel::FrameUse& use : monitored) use.monitor *= call_.monitor;
    engine_.integrate(detector, frames, monitored, heartbeat);
  }

  void close_rows() override {
    engine_.finish();
    const RowLayout& layout = owner_.layout_;
    for (std::size_t column = 0; column < layout.columns.size(); ++column) {
      const RowField& field = layout.columns[column];
      for (std::size_t row = 0; row < numbers_.size() && !call_.columns[column].empty(); ++row)
        std::memcpy(&call_.columns[column][numbers_[row] * field.bytes()],
                    &rows_[row * layout.row_bytes + field.offset], field.bytes());
    }
  }

  void integrate(ByteView all, PixelType type, MaskView mask, Range rows) {
    const Index frame_bytes = owner_.shape_.pixels() * size_of(type);
    const kernel::Validity validity(type, owner_.invalid_);
    std::deque<MemoryStream> plain;
    std::deque<MaskedFrame> masked;
    std::vector<Index> numbers;
    std::vector<Frame> frames;
    std::vector<kernel::FrameUse> uses;
    for (Index row = rows.begin; row < rows.end; ++row) {
      const ByteView pixels = all.subspan(row * frame_bytes, frame_bytes);
      if (mask.empty()) {
        frames.push_back({&plain.emplace_back(pixels), Encoding::pixels, type, ""});
      } else {
        frames.push_back(
            {&masked.emplace_back(pixels, validity, mask), Encoding::pixels, PixelType::f32, ""});
      }
      numbers.push_back(row);
      uses.push_back({row - rows.begin});
    }
    open_rows(numbers);
    add(0, frames, uses, {});
    close_rows();
  }

 private:
  kernel::Engine take_engine() {
    std::unique_lock lock(owner_.mutex_);
    if (owner_.idle_.empty()) return lock.unlock(), owner_.matrix_->make_engine(false);
    kernel::Engine engine = std::move(owner_.idle_.back());
    owner_.idle_.pop_back();
    return engine;
  }

  MemoryIntegrator& owner_;
  const Call& call_;
  kernel::Engine engine_;
  std::vector<Index> numbers_;
  Bytes rows_;
};

MemoryIntegrator::MemoryIntegrator(const config::ResolvedSetup& resolved, int threads,
                                   std::span<const double> extents)
    : shape_(resolved.plan.detectors.at(0).geometry.detector.shape),
      layout_(kernel::row_layout(resolved.rules)),
      invalid_(resolved.invalid.at(0)) {
  run_threads(threads, [&](Team& team) {
    auto matrix = std::make_unique<Matrix>(team, 0, &resolved, extents);
    matrix->build(team, INT64_MAX);
    if (team.is_root()) matrix_ = std::move(matrix);
  });
}

Index MemoryIntegrator::count_frames(ByteView frames, PixelType type) const {
  const Index frame_bytes = shape_.pixels() * size_of(type);
  if (std::ssize(frames) % frame_bytes != 0)
    throw Refused("{} bytes are no whole number of {} frames of {}", frames.size(), name_of(type),
                  shape_.text());
  return std::ssize(frames) / frame_bytes;
}

void MemoryIntegrator::expect_room(const Call& call, Index rows) const {
  const auto fits = [rows](std::span<std::byte> room, const RowField& field) {
    return room.empty() || std::ssize(room) == rows * field.bytes();
  };
  if (!std::equal(call.columns.begin(), call.columns.end(), layout_.columns.begin(), layout_.columns.end(),
                  fits))
    throw Failed("internal error: the arrays do not fit {} rows", rows);
}

void MemoryIntegrator::integrate(ByteView frames, PixelType type, const Call& call, MaskView mask) {
  const Index count = count_frames(frames, type);
  expect_room(call, count);
  if (!mask.empty() && std::ssize(mask) != shape_.pixels())
    throw Refused("the mask has another size than the frames");
  // The frames cost the same and cannot fail, so a counter does for the farm, whose polling takes longer
  // than a small frame.
  const Index threads = limits::within(call.threads, 1, 1024, "threads");
  const Index batch = std::clamp<Index>(ceil_div(count, threads), 1, kernel::batch_frames);
  std::atomic<Index> next = 0;
  const auto work = [&] {
    Worker worker(*this, call);
    for (Index first = 0; (first = next.fetch_add(batch)) < count;)
      worker.integrate(frames, type, mask, {first, std::min(first + batch, count)});
    worker.return_engine();
  };
  std::vector<std::future<void>> others;
  while (std::ssize(others) + 1 < std::min(threads, ceil_div(count, batch)))
    others.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& other : others) other.get();
}

void MemoryIntegrator::integrate(Inputs& inputs, const Call& call, const Observer& observer) {
  expect_room(call, inputs.rows());
  if (inputs.info().shape != shape_)
    throw Refused("the frames have {} pixels, not {}", inputs.info().shape.text(), shape_.text());
  const Range all{0, inputs.rows()};
  PassPlan plan{inputs.order({&all, 1})};
  plan.work.reissue = false;  // Two threads would write the same rows.
  run_threads(call.threads, [&](Team& team) {
    StackSource source(inputs, {});
    std::optional<Worker> worker;
    team.together([&] { worker.emplace(*this, call); });
    Report report;
    run_pass(team, source, worker.value(), plan, observer, report);
    worker.value().return_engine();
  });
}

}  // namespace ringfold::job
