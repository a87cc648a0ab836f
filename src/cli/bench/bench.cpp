#include "cli/bench/bench.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <cmath>
#include <filesystem>
#include <set>

#include "base/file.hpp"
#include "compute/codec/block_reader.hpp"
#include "job/integrate/row_integrator.hpp"
#include "job/pass/stack_source.hpp"
#include "job/team/stop.hpp"

namespace ringfold::bench {
namespace {

constexpr Index most_frames = 100'000;

/// A folder of our own, gone with all that it holds when the benchmark ends.
struct Scratch {
  explicit Scratch(const std::string& parent) : path(parent + "/ringfold-bench-XXXXXX") {
    if (mkdtemp(path.data())) return;
    throw Refused("cannot write in {}: {}; name the folder where results would go with --scratch", parent,
                  std::generic_category().message(errno));
  }
  Scratch(Scratch&&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path;
};

/// A pass that only reads, or also does the part of decoding that the kernel does as it goes.
class FrameToucher final : public job::Consumer {
 public:
  explicit FrameToucher(Index pixels_to_decode) : pixels_(pixels_to_decode) {}

  bool kernel_decodes = false;

  void add(Index, std::span<Frame> frames, std::span<const kernel::FrameUse>, const Heartbeat&) override {
    for (const Frame& frame : frames) {
      if (frame.bytes) attempt([&] { touch(frame); });  // A bad frame is for the whole runs to report.
    }
  }

 private:
  void touch(const Frame& frame) {
    kernel_decodes = frame.encoding != Encoding::pixels;
    if (pixels_ > 0 && kernel_decodes) {
      for (codec::BlockReader blocks(*frame.bytes, size_of(frame.type), pixels_, frame.encoding);
           blocks.next_elements() > 0;)
        blocks.next_block(block_);
      return;
    }
    [[maybe_unused]] volatile std::byte seen{};  // A mapped file is read only where it is touched.
    for (Index at = 0; at < frame.bytes->size(); at += 4096) seen = frame.bytes->window(at, 1)[0];
    frame.bytes->confirm();
  }

  Index pixels_;
  codec::AlignedVector<std::byte> block_;
};

/// Speed does not depend on where the beam is, so a stack with no geometry gets a plausible one.
void supply_geometry(job::Integration& job, const Observer& observer) {
  if (job.setup.detectors[0].calibration || !job.input.motion.goniometer.empty()) return;
  Notices repeated_later;
  const job::Inputs inputs = job::open_inputs(job.input, job.setup.multi_geometry, true, repeated_later);
  if (inputs.info().metadata.geometry) return;
  observer.notice("no --poni was given, so the beam is taken to hit the middle of the detector");
  constexpr double pixel_m = 75e-6;
  const FrameShape shape = inputs.info().shape;
  const double height = pixel_m * static_cast<double>(shape.rows);
  job.setup.detectors[0].calibration = {
      .detector = {.pixel1_m = pixel_m, .pixel2_m = pixel_m, .max_shape = shape},
      .pose = {height, height / 2, pixel_m * static_cast<double>(shape.columns) / 2},
      .wavelength_m = 1e-10};
}

class Benchmark {
 public:
  Benchmark(job::Team& team, const Request& request, const Observer& observer)
      : team_(team), seconds_(request.seconds), observer_(observer), job_(request.job) {
    team.from_root([&] {
      scratch_ = std::make_unique<Scratch>(request.scratch);
      job_.output.path = scratch_->path + "/result.h5";
      job_.output.overwrite = true;
      job_.input.scan_shape.clear();
      job_.input.zigzag = false;
      job_.input.grid.clear();
      supply_geometry(job_, observer);
    });
    const Stopwatch watch;
    prepared_ = open_job(team, job_, cache_, observer);
    team.from_root([&] {
      for (const std::string& path : request.outputs) job::check_report_path(path, prepared_.destination);
      bench_.frames = prepared_.inputs.frames_in({0, prepared_.inputs.rows()});
    });
    build_matrix(team, prepared_, cache_, observer);
    bench_.setup_seconds = watch.seconds();
    bench_.ranks = team.size();
  }

  Bench run() {
    team_.from_root([this] {
      observer_.notice("timing each stage alone");
      time_stages();
      observer_.notice("timing whole runs");
    });
    const int all = team_.size();
    const ReadRoute route = prepared_.outline.read.route;
    trial(all, route);  // Every rank touches its memory and starts its libraries before anything counts.
    evict(team_.from_root([&] { return files_of_first(rows_for(all)); }));
    bench_.from_storage = trial(all, route);
    for (int count = 1; count < all; count *= 2) bench_.by_ranks.push_back(trial(count, route));
    for (const ReadRoute other : {ReadRoute::pread, ReadRoute::mmap, ReadRoute::direct}) {
      // A route that the format does not have is refused.
      const auto failure = attempt([&] { bench_.by_route.push_back(trial(all, other)); });
      if (failure && failure->code != ExitCode::refused) failure->raise();
      if (!failure && other == route) bench_.by_ranks.push_back(bench_.by_route.back());
    }
    bench_.costs.write = bench_.by_ranks.at(0).writing_seconds;
    return bench_;
  }

 private:
  /// The root's pass over the first rows, again and again until the time is up. Returns the seconds for a
  /// frame.
  double time_pass(job::Consumer& consumer, Index rows, Index* frames_in_one = nullptr) {
    const job::PassPlan plan{prepared_.inputs.order(std::array{Range{0, rows}}, prepared_.largest_group),
                             {.batch = prepared_.work.batch, .max_task = prepared_.work.max_task},
                             true};
    const Stopwatch watch;
    Observer limit;
    limit.progress = [&](const Progress& now) {
      if (now.done > 0 && now.done < now.total && watch.seconds() > seconds_)
        throw Interrupted("the time is up");
    };
    job::Report report;
    do {
      job::Team alone;
      job::StackSource source(prepared_.inputs, prepared_.outline.read);
      const auto failure = attempt([&] { run_pass(alone, source, consumer, plan, limit, report); });
      if (failure && failure->code != ExitCode::interrupted) failure->raise();
      job::throw_if_stop_requested();
    } while (!frames_in_one && watch.seconds() < seconds_);
    if (frames_in_one) *frames_in_one = report.frames_done;
    return watch.seconds() / static_cast<double>(report.frames_done);
  }

  /// Each stage costs what a pass with it takes beyond a pass without it.
  void time_stages() {
    const job::Inputs& inputs = prepared_.inputs;
    StageCosts& costs = bench_.costs;
    FrameToucher reading(0);
    FrameToucher decoding(inputs.info().shape.pixels());
    job::RowIntegrator integrating(prepared_);
    const Index most_rows = std::min(inputs.rows(), ceil_div(most_frames, inputs.frames_in({0, 1})));
    evict(files_of_first(most_rows));
    Index cached_frames = 0;
    const double stored = time_pass(reading, most_rows, &cached_frames);
    const Index rows = std::min(most_rows, ceil_div(cached_frames, inputs.frames_in({0, 1})));

    // The reader decodes what the kernel cannot. That is the time it spends outside the system.
    const double user_before = user_seconds();
    const Stopwatch watch;
    const double read = time_pass(reading, rows);
    const double in_reader =
        reading.kernel_decodes ? 0 : read * std::min((user_seconds() - user_before) / watch.seconds(), 1.0);
    const double decoded = reading.kernel_decodes ? std::max(time_pass(decoding, rows), read) : read;
    costs.read = read - in_reader;
    costs.read_stored = std::max(stored - in_reader, costs.read);
    costs.decode = decoded - costs.read;
    costs.integrate = std::max(time_pass(integrating, rows) - decoded, 0.0);
  }

  static double user_seconds() {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return static_cast<double>(usage.ru_utime.tv_sec) + 1e-6 * static_cast<double>(usage.ru_utime.tv_usec);
  }

  std::vector<std::string> files_of_first(Index rows) const {
    std::set<std::string> files;
    for (const job::DetectorInput& detector : prepared_.inputs.detectors) {
      for (const Index frame : detector.selected().first(rows * prepared_.inputs.frames_per_row).list())
        files.insert(detector.stack.files()[detector.stack.origin(frame).file].path);
    }
    return {files.begin(), files.end()};
  }

  /// Asks the system to drop them from this node's page cache. A folder of Zarr chunks stays as it is.
  static void evict(const std::vector<std::string>& files) {
    for (const std::string& path : files)
      attempt([&] { posix_fadvise(File(path).descriptor(), 0, 0, POSIX_FADV_DONTNEED); });
  }

  Index rows_for(int ranks) const {
    constexpr Index most_written_bytes = Index{256} << 20;
    const StageCosts& costs = bench_.costs;
    const Index batch = prepared_.work.batch;
    const double batch_seconds = (costs.read + costs.decode + costs.integrate) *
                                 static_cast<double>(prepared_.inputs.frames_in({0, batch}));
    const auto batches = static_cast<Index>(std::ceil(2 * seconds_ / batch_seconds));
    return ranks * batch *
           std::min(batches, ceil_div(most_written_bytes, batch * prepared_.outline.row_bytes));
  }

  /// The whole job, cut short. The ranks beyond `count` sleep meanwhile.
  Trial trial(int count, ReadRoute route) {
    job::Integration job = job_;
    job.input.route = route;
    if (team_.is_root()) {
      job.input.frames.clear();
      for (const io::Selection head =
               prepared_.inputs.info().selected.first(rows_for(count) * prepared_.inputs.frames_per_row);
           const auto& run : head.runs()) {
        const Index stop = run.first + run.count * run.step;
        job.input.frames.push_back({run.first, stop < 0 ? std::nullopt : std::optional(stop), run.step});
      }
    }
    team_.working_ranks = count;
    const job::Report report = run_job(team_, job, cache_, {});
    if (!team_.is_root()) return {};
    const auto per_frame = [&](double seconds) { return seconds / static_cast<double>(report.frames); };
    const job::Phases& phases = report.ranks[0].phases;
    bench_.costs.list = per_frame(job::seconds_of(phases, "list"));
    return {count, std::array{"pread", "mmap", "direct"}.at(static_cast<std::size_t>(route)), report.frames,
            report.frames_per_second(),
            per_frame(job::seconds_of(phases, "write") + job::seconds_of(report.phases, "merge"))};
  }

  job::Team& team_;
  double seconds_;
  const Observer& observer_;
  job::Integration job_;
  job::MatrixCache cache_;
  job::PreparedJob prepared_;
  std::unique_ptr<Scratch> scratch_;
  Bench bench_;
};

}  // namespace

Bench run_bench(job::Team& team, const Request& request, const Observer& observer) {
  const job::DeferStop until_the_scratch_folder_is_gone;
  return Benchmark(team, request, observer).run();
}

}  // namespace ringfold::bench
