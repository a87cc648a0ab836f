#include "job/integrate/stage_costs.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <array>
#include <set>

#include "base/file.hpp"
#include "base/stopwatch.hpp"
#include "compute/codec/block_reader.hpp"
#include "io/results/row_writer.hpp"
#include "job/integrate/frame_order.hpp"
#include "mpi/signals.hpp"

namespace ringfold::job {
namespace {

constexpr Index most_frames = 100'000;
constexpr Index task_frames = 64;
constexpr Index held_bytes = Index{128} << 20;
constexpr Index page_bytes = 4096;

double user_seconds() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec) + 1e-6 * static_cast<double>(usage.ru_utime.tv_usec);
}

/// Repeats `step`, which returns how many frames it did, until the time is up or it does none.
double seconds_per_frame(double seconds, const std::function<Index()>& step) {
  const Stopwatch watch;
  Index frames = 0;
  for (Index more = 1; more > 0 && (frames == 0 || watch.seconds() < seconds); frames += more) {
    mpi::throw_if_stop_requested();
    more = step();
  }
  return watch.seconds() / static_cast<double>(std::max<Index>(frames, 1));
}

void each_window(ByteStream& stream, const std::function<void(ByteView)>& visit) {
  for (Index done = 0; done < stream.size();) {
    const ByteView window = stream.window(done, 1);
    visit(window);
    done += std::ssize(window);
  }
  stream.confirm();
}

/// A mapped file is read only where it is touched.
void touch_pages(ByteView bytes) {
  [[maybe_unused]] volatile std::byte seen{};
  for (std::size_t at = 0; at < bytes.size(); at += page_bytes) seen = bytes[at];
}

/// Returns the number of frames. A bad one is for the whole runs to report.
Index read_task(io::Reader& reader, ByteView task, const std::function<void(const Frame&)>& use) {
  Index frames = 0;
  reader.push(task);
  for (io::Batch batch; !(batch = reader.next()).empty(); frames += std::ssize(batch.frames)) {
    for (const Frame& frame : batch.frames) {
      if (frame.bytes) mpi::attempt([&] { use(frame); });
    }
  }
  return frames;
}

/// One batch in memory, as the reader gives it to the kernel. Frames repeat where there are too few.
class HeldBatch {
 public:
  HeldBatch(io::Reader& reader, ByteView task) {
    Index bytes = 0;
    read_task(reader, task, [&](const Frame& frame) {
      if (std::ssize(held_) == kernel::batch_frames || bytes > held_bytes) return;
      Bytes copy;
      each_window(*frame.bytes,
                  [&](ByteView window) { copy.insert(copy.end(), window.begin(), window.end()); });
      bytes += std::ssize(copy);
      held_.emplace_back(frame, std::move(copy));
    });
    if (held_.empty()) throw Failed("none of the first frames can be read; choose others with --frames");
  }

  std::span<Frame> frames() {
    for (std::size_t lane = 0; lane < frames_.size(); ++lane) {
      const auto& [frame, bytes] = held_[lane % held_.size()];
      streams_[lane] = MemoryStream(bytes);
      frames_[lane] = frame;
      frames_[lane].bytes = &streams_[lane];
    }
    return frames_;
  }

 private:
  std::vector<std::pair<Frame, Bytes>> held_;
  std::array<MemoryStream, kernel::batch_frames> streams_;
  std::array<Frame, kernel::batch_frames> frames_;
};

/// The part of decoding that the kernel does as it goes.
double fused_decoding(HeldBatch& batch, Index pixels, double seconds) {
  if (batch.frames().front().encoding != Encoding::bitshuffle_lz4) return 0;
  codec::AlignedVector<std::byte> buffer;
  return seconds_per_frame(seconds, [&] {
    for (const Frame& frame : batch.frames()) {
      if (frame.encoding != Encoding::bitshuffle_lz4) continue;
      mpi::attempt([&] {
        codec::BlockReader blocks(*frame.bytes, size_of(frame.type), pixels);
        while (blocks.next_elements() > 0) blocks.next_block(buffer);
      });
    }
    return kernel::batch_frames;
  });
}

double whole_kernel(Job& job, HeldBatch& batch, double seconds) {
  kernel::Engine& engine = job.matrix->engine(job.outline.sums_frames);
  Bytes rows(job.outline.batch_rows * job.outline.row_bytes);
  std::vector<kernel::FrameUse> uses;
  for (Index lane = 0; lane < kernel::batch_frames; ++lane)
    uses.push_back({lane % job.outline.batch_rows, 1});
  const auto one_batch = [&] {
    engine.begin(rows);
    engine.integrate(0, batch.frames(), uses);
    engine.finish();
    return kernel::batch_frames;
  };
  one_batch();  // The first touches the engine's memory.
  return seconds_per_frame(seconds, one_batch);
}

std::vector<Bytes> list_tasks(Inputs& inputs, double seconds, double& seconds_for_one) {
  io::Selection frames = inputs.first().selected().first(most_frames);
  io::Stack& stack = inputs.detectors.front().stack;
  const FrameOrder order(stack, frames.list());
  const Work work = order.work();
  std::vector<Bytes> tasks;
  Range items;
  seconds_for_one = seconds_per_frame(seconds, [&] {
    if (items.end == frames.size()) return Index{0};
    items = {items.end, work.group_end(std::min(items.end + task_frames, frames.size()) - 1)};
    tasks.push_back(stack.describe(order.frames(items)));
    return items.size();
  });
  return tasks;
}

}  // namespace

StageCosts measure_stages(Job& job, double seconds) {
  StageCosts costs;
  const std::vector<Bytes> tasks = list_tasks(job.inputs, seconds, costs.list);
  io::Reader reader = io::make_reader(job.outline.settings.read);
  const auto read = [&](std::size_t task) {
    return read_task(reader, tasks[task], [](const Frame& frame) { each_window(*frame.bytes, touch_pages); });
  };

  evict(files_of_first(job.inputs, most_frames));
  std::size_t cached = 0;
  const double stored =
      seconds_per_frame(seconds, [&] { return cached < tasks.size() ? read(cached++) : 0; });

  // The reader decodes what the kernel cannot. That is the time it spends outside the system.
  const double user_before = user_seconds();
  const Stopwatch watch;
  std::size_t turn = 0;
  const double warm = seconds_per_frame(seconds, [&] { return read(turn++ % cached); });
  const double user_share = std::min((user_seconds() - user_before) / watch.seconds(), 1.0);

  HeldBatch batch(reader, tasks.front());
  const double fused = fused_decoding(batch, job.inputs.first().stack.info().shape.pixels(), seconds);
  const double decoding_in_reader = fused > 0 ? 0 : warm * user_share;
  costs.read = warm - decoding_in_reader;
  costs.read_stored = std::max(stored - decoding_in_reader, costs.read);
  costs.decode = fused + decoding_in_reader;
  costs.integrate = std::max(whole_kernel(job, batch, seconds) - fused, 0.0);
  return costs;
}

double measure_writing(const Job& job) {
  const Outline& outline = job.outline;
  results::OpenOptions options = outline.settings.open;
  if (outline.settings.collective())
    options.mode = results::WriteMode::subfiles;  // One rank has no collective.
  results::Output output(outline.settings.output, job.description, options);
  const Bytes rows(kernel::batch_frames * outline.row_bytes, std::byte{0x3f});
  const Stopwatch watch;
  results::RowWriter writer(output.target(), 0, 1);
  std::vector<results::RowLabel> labels;
  for (Index row = 0; row < outline.rows; ++row) {
    labels.push_back({row, results::RowStatus::good});
    if (std::ssize(labels) < kernel::batch_frames && row + 1 < outline.rows) continue;
    writer.write(labels, ByteView(rows).first(labels.size() * outline.row_bytes));
    labels.clear();
  }
  writer.close();
  output.merge();
  return watch.seconds() / static_cast<double>(outline.frames);
}

std::vector<std::string> files_of_first(const Inputs& inputs, Index frames) {
  std::set<std::string> files;
  for (const DetectorInput& detector : inputs.detectors) {
    for (Index place = 0; place < std::min(frames, detector.selected().size()); ++place) {
      files.insert(detector.stack.files()[detector.stack.origin(detector.selected()[place]).file].path);
    }
  }
  return {files.begin(), files.end()};
}

void evict(const std::vector<std::string>& files) {
  for (const std::string& path : files) {
    // A folder of Zarr chunks, or a file that is lost, stays as it is.
    mpi::attempt([&] { posix_fadvise(File(path).descriptor(), 0, 0, POSIX_FADV_DONTNEED); });
  }
}

}  // namespace ringfold::job
