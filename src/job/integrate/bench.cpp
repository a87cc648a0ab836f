#include "job/integrate/bench.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <set>

#include "base/file.hpp"
#include "base/option_table.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "job/integrate/description.hpp"
#include "job/integrate/stage_costs.hpp"
#include "mpi/signals.hpp"

namespace ringfold::job {
namespace {

constexpr double default_seconds = 1;
constexpr Index written_bytes = Index{64} << 20;

/// A folder of our own, gone with all that it holds when the benchmark ends.
class Scratch {
 public:
  explicit Scratch(const std::string& parent) : path_(parent + "/ringfold-bench-XXXXXX") {
    if (!mkdtemp(path_.data())) {
      throw Refused("cannot write in {}: {}; name the folder where results would go with --scratch", parent,
                    std::generic_category().message(errno));
    }
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string file(const char* name) const { return fmt::format("{}/{}", path_, name); }

 private:
  std::string path_;
};

Arguments with(Arguments arguments, const std::string& name, const std::string& value) {
  arguments.options.emplace_back(name, value);
  return arguments;
}

double seconds_for_each(const Arguments& arguments) {
  const auto text = arguments.last("seconds");
  const double seconds = text ? parse_number(*text, "--seconds") : default_seconds;
  if (!(seconds > 0 && seconds <= 3600))
    throw Refused("--seconds is {:g}; give a number above 0, up to 3600", seconds);
  return seconds;
}

/// Speed does not depend on where the beam is, so a stack with no geometry gets a plausible one.
std::string nominal_poni(FrameShape shape) {
  constexpr double pixel_m = 75e-6;
  return fmt::format(
      "poni_version: 2\nDetector: Detector\nDetector_config: {{\"pixel1\": {:g}, \"pixel2\": {:g}, "
      "\"max_shape\": [{}, {}]}}\nDistance: {:g}\nPoni1: {:g}\nPoni2: {:g}\nRot1: 0\nRot2: 0\nRot3: "
      "0\nWavelength: 1e-10\n",
      pixel_m, pixel_m, shape.rows, shape.columns, pixel_m * static_cast<double>(shape.rows),
      pixel_m * static_cast<double>(shape.rows) / 2, pixel_m * static_cast<double>(shape.columns) / 2);
}

Arguments job_arguments(const Arguments& given, const Scratch& scratch, const Observer& observer) {
  Arguments arguments = given;
  std::erase_if(arguments.options, [](const auto& option) { return option.first == "report"; });
  arguments = with(with(arguments, "output", scratch.file("result.h5")), "overwrite", "");
  if (arguments.has("poni") || arguments.has("config")) return arguments;
  Notices repeated_later;
  const Inputs inputs = open_inputs(arguments, true, repeated_later);
  const io::StackInfo& info = inputs.first().stack.info();
  if (info.metadata.geometry) return arguments;
  observer.notice("no --poni was given, so the beam is taken to hit the middle of the detector");
  replace_file(scratch.file("nominal.poni"), nominal_poni(info.shape));
  return with(arguments, "poni", scratch.file("nominal.poni"));
}

class Benchmark {
 public:
  Benchmark(mpi::Communicator& ranks, const Arguments& given, const Observer& observer)
      : ranks_(ranks), observer_(observer) {
    ranks.from_root([&] {
      seconds_ = seconds_for_each(given);
      scratch_ = std::make_unique<Scratch>(given.last("scratch").value_or("."));
      arguments_ = job_arguments(given, *scratch_, observer);
    });
    const Stopwatch watch;
    job_ = open_job(ranks, arguments_, cache_, observer);
    ranks.from_root([&] { check_report_path(given.last("report").value_or(""), job_); });
    build_matrix(ranks, job_, cache_, observer);
    bench_.setup_seconds = watch.seconds();
    bench_.ranks = ranks.size();
    bench_.frames = job_.outline.frames;
  }

  Bench run() {
    ranks_.from_root([this] {
      observer_.notice("timing each stage alone");
      bench_.costs = measure_stages(job_, seconds_);
      Job sample = read_job(first_rows(written_bytes / job_.outline.row_bytes), cache_, {});
      add_axes(sample.description, job_.matrix->axes());
      bench_.costs.write = measure_writing(sample);
      observer_.notice("timing whole runs");
    });
    const int all = ranks_.size();
    const std::string route = arguments_.last("read").value_or("pread");
    trial(all, route);  // Every rank touches its memory and starts its libraries before anything counts.
    evict(ranks_.from_root(
        [&] { return files_of_first(job_.inputs, rows_for(all) * job_.inputs.frames_per_row); }));
    bench_.from_storage = trial(all, route);
    for (int count = 1; count < all; count *= 2) bench_.by_ranks.push_back(trial(count, route));
    for (const char* other : {"pread", "mmap", "direct"}) {
      // A route that the format does not have is refused.
      const auto failure = mpi::attempt([&] { bench_.by_route.push_back(trial(all, other)); });
      if (failure && failure->code != ExitCode::refused) failure->raise();
    }
    for (const Trial& trial : bench_.by_route) {
      if (trial.route == route) bench_.by_ranks.push_back(trial);
    }
    return bench_;
  }

 private:
  /// The job, cut short.
  Arguments first_rows(Index rows) const {
    const io::Selection& slice = job_.inputs.first().selected();
    const auto run = slice.runs()[0];
    const Index frames = job_.inputs.places_of({0, std::max<Index>(rows, 1)}).size();
    const Index stop = slice[frames];
    return with(arguments_, "frames",
                fmt::format("{}:{}:{}", run.first, stop < 0 ? "" : std::to_string(stop), run.step));
  }

  Index rows_for(int ranks) const {
    const StageCosts& costs = bench_.costs;
    const double batch_seconds = (costs.read + costs.decode + costs.integrate + costs.write) *
                                 static_cast<double>(job_.inputs.frames_in({0, job_.outline.batch_rows}));
    return ranks * job_.outline.batch_rows * static_cast<Index>(std::ceil(2 * seconds_ / batch_seconds));
  }

  /// The other ranks sleep meanwhile.
  Trial trial(int count, const std::string& route) {
    const bool takes_part = ranks_.rank() < count;
    mpi::Communicator team = ranks_.split(takes_part ? 0 : 1);
    Trial result{count, route};
    ranks_.together([&] {
      if (!takes_part) return;
      const Arguments arguments =
          team.is_root() ? with(first_rows(rows_for(count)), "read", route) : Arguments{};
      const Report report = run_job(team, arguments, cache_, {});
      result.frames = report.frames;
      result.frames_per_second = report.frames_per_second();
    });
    return result;
  }

  mpi::Communicator& ranks_;
  const Observer& observer_;
  MatrixCache cache_;
  Job job_;
  Bench bench_;

  // On the root only.
  std::unique_ptr<Scratch> scratch_;
  Arguments arguments_;
  double seconds_ = default_seconds;
};

}  // namespace

std::vector<Option> bench_options() {
  const std::set<std::string> left_out{"output",  "report",     "resume", "overwrite",
                                       "dry-run", "scan-shape", "zigzag", "copy"};
  std::vector<Option> table{
      {"output,o", "FILE", "Draw frames/s against ranks, as PNG or SVG.", Option::Kind::path},
      {"report", "FILE", "Write the figures as JSON.", Option::Kind::path},
      {"seconds", "S",
       fmt::format("The time for each stage alone; a whole run gets twice that. Default: {:g}.",
                   default_seconds)},
      {"scratch", "FOLDER", "Where to try writing: best where the results will go. Default: here.",
       Option::Kind::path},
  };
  for (const Option& option : job_options()) {
    if (!left_out.contains(long_name(option))) table.push_back(option);
  }
  return table;
}

Bench run_bench(mpi::Communicator& ranks, const Arguments& arguments, const Observer& observer) {
  const mpi::DeferStop until_the_scratch_folder_is_gone;
  return Benchmark(ranks, arguments, observer).run();
}

}  // namespace ringfold::job
