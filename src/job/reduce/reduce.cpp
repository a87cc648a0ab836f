#include "job/reduce/reduce.hpp"

#include <algorithm>
#include <random>

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "io/config/pixel_arrays.hpp"
#include "io/config/validity.hpp"
#include "io/results/row_set.hpp"
#include "io/results/staged.hpp"
#include "job/pass/contents.hpp"
#include "job/pass/memory.hpp"
#include "job/pass/opening.hpp"
#include "job/pass/stack_source.hpp"
#include "job/pass/suspect_pixels.hpp"
#include "job/reduce/earlier_work.hpp"
#include "job/team/stop.hpp"

namespace ringfold::reduce {
namespace {

/// The most work that a kill costs.
constexpr double save_interval_seconds = 60;

/// For images a frame is decoded here, and the kernel gets its pixels. So many are held at once.
Index frames_held(const Request& request, Index memory_bytes) {
  const Index fitting = std::clamp<Index>(memory_bytes / (request.shape.pixels() * size_of(request.type)), 1,
                                          kernel::batch_frames);
  return !request.wants_images() ? 0 : request.wants_frame_values() ? fitting : 1;
}

class Reducer final : public job::Consumer {
 public:
  Reducer(const Request& request, const std::vector<ByteView>& slabs, Index held)
      : validity_(request.type, request.invalid),
        pixels_(held, Bytes(request.shape.pixels() * size_of(request.type))),
        streams_(held) {
    partial.images = blank_images(request);
    if (request.wants_frame_values()) values_.emplace(request, slabs);
  }

  Partial partial;
  std::function<void()> save;
  ResultFile* file = nullptr;

  void open_rows(std::span<const Index> rows) override { rows_ = rows; }

  void add(Index, std::span<Frame> frames, std::span<const kernel::FrameUse>, const Heartbeat&) override {
    const std::size_t step = pixels_.empty() ? frames.size() : pixels_.size();
    for (std::size_t first = 0; first < frames.size(); first += step)
      add_some(frames.subspan(first, std::min(step, frames.size() - first)), rows_.subspan(first));
  }
  void store(std::span<const results::RowLabel> labels) override {
    for (const results::RowLabel& label : labels) {
      const bool is_good = label.status == results::RowStatus::good;
      task_.contents.push_back(is_good ? label.content : 0);
      if (is_good) partial.contents.push_back(label.content);
    }
    if (since_saving_.seconds() < save_interval_seconds) return;
    save();
    since_saving_.lap();
  }
  Bytes task_result() override { return to_wire(std::exchange(task_, {})); }
  void collect(std::span<const Index> rows, ByteView result) override {
    const auto task = from_wire<OfTask>(result);
    file->write_values(rows, task.values);
    for (std::size_t i = 0; i < rows.size(); ++i) file->write_content(rows[i], task.contents.at(i));
  }

 private:
  struct OfTask {
    std::vector<double> values;
    std::vector<std::uint64_t> contents;

    void fields(auto& visit) { visit(values, contents); }
  };

  void add_some(std::span<Frame> frames, std::span<const Index> rows) {
    for (std::size_t i = 0; i < frames.size(); ++i) {
      Frame& frame = frames[i];
      // Which values are invalid depends on the type.
      if (frame.error.empty() && frame.type != validity_.type)
        frame.error = fmt::format("it is {}, where the first input is {}", name_of(frame.type),
                                  name_of(validity_.type));
      if (!pixels_.empty() && io::copy_pixels(frame, validity_.type, pixels_[i]))
        frame = {&(streams_[i] = MemoryStream(pixels_[i])), Encoding::pixels, frame.type, ""};
      if (!frame.error.empty()) frame.bytes = nullptr;
    }
    std::vector<double> values;
    if (values_) values_->append(frames, values);
    const std::size_t width = values.size() / frames.size();
    for (std::size_t i = 0; i < frames.size(); ++i) {
      if (!frames[i].error.empty()) continue;
      if (!pixels_.empty()) add_frame(partial.images, pixels_[i], validity_);
      partial.rows.push_back(rows[i]);
      partial.values.insert(partial.values.end(), values.begin() + i * width,
                            values.begin() + (i + 1) * width);
    }
    task_.values = std::move(task_.values) + values;
  }

  kernel::Validity validity_;
  std::vector<Bytes> pixels_;
  std::vector<MemoryStream> streams_;
  std::optional<FrameValues> values_;
  std::span<const Index> rows_;
  OfTask task_;
  Stopwatch since_saving_;
};

Request make_request(const Reduction& reduction, job::Inputs& inputs, Notices& notices) {
  const config::FrameSource source = inputs.first().source();
  const config::ValidityRule rule = config::validity_rule(reduction.valid, source, nullptr);
  Request request{reduction.operations, source.shape, source.type, {}, rule.values};
  config::ResolvedSetup read;
  config::FileHashes hashes;
  const config::LoadedDetector no_model;
  const config::NamedArrays no_arrays;
  config::PixelArrays arrays{source, no_model, reduction.valid, no_arrays, read, hashes, notices};
  arrays.mask(reduction.corrections.masks, reduction.detector_mask);
  notices.push_back(config::masking_text(arrays.masked, rule));
  request.mask =
      read.plan.masks.empty() ? std::vector<std::uint8_t>(source.shape.pixels()) : read.plan.masks[0];
  inputs.files = inputs.files + read.files;
  return request;
}

NamedTexts identity_of(const Request& request) {
  NamedTexts identity{
      {"mask_file", hash_text(checksum(std::as_bytes(std::span(request.mask))))},
      {"valid_range", fmt::format("{}:{}", request.invalid.valid_min, request.invalid.valid_max)},
      {"center", fmt::format("{},{}", request.middle()[0], request.middle()[1])}};
  for (const auto& dummy : request.invalid.dummies)
    identity.emplace_back("val_dummy", fmt::format("{}|{}", dummy.value, dummy.delta));
  for (const Interval ring : request.annuli)
    identity.emplace_back("annulus", fmt::format("{}:{}", ring.low, ring.high));
  for (const FrameQuantity& series : quantities_of(request)) identity.emplace_back("op", series.name);
  if (request.sum) identity.emplace_back("op", "sum");
  if (request.max) identity.emplace_back("op", "max");
  return identity;
}

/// What the root alone holds.
struct Root {
  job::Inputs inputs;
  job::ScanOfRows scan;
  Present now;
  std::unique_ptr<results::StagedOutput> output;
  std::unique_ptr<ResultFile> file;
  Images earlier;
  job::PassPlan plan;

  std::vector<std::string> saved_parts() const {
    std::vector<std::string> paths;
    for (const std::string& name : list_directory(output->folder())) {
      if (name.starts_with("sums-")) paths.push_back(output->folder() + "/" + name);
    }
    return paths;
  }

  /// Returns the rows that are left.
  std::vector<Range> take_earlier_work(const Output& options, const Request& request) {
    results::RowSet done(inputs.rows());
    for (const std::string& path : saved_parts()) {
      std::optional<Partial> partial;
      const auto refusal = attempt([&] {
        partial = options.resume && path.ends_with(".h5") ? keep_partial(path, now) : std::nullopt;
      });
      if (refusal && !options.overwrite) refuse_to_resume(options.path, refusal->message);
      if (!partial) {
        remove_file(path);
        continue;
      }
      for (const Index row : partial->rows) done.add(row);
      file->write_values(partial->rows, partial->values);
      for (std::size_t i = 0; i < std::min(partial->rows.size(), partial->contents.size()); ++i)
        file->write_content(partial->rows[i], partial->contents[i]);
      if (earlier.valid_frames.empty()) earlier = blank_images(request);
      add_images(earlier, partial->images);
    }
    return done.missing();
  }

  [[noreturn]] static void refuse_to_resume(const std::string& path, const std::string& why) {
    throw Refused("cannot resume {}: {}. Go back to what it was begun with, or use --overwrite", path, why);
  }

  Request open(const Reduction& reduction, const Observer& observer, job::Report& report) {
    const Output& options = reduction.output;
    Request request;
    job::with_notices(observer, [&](Notices& notices) {
      inputs = job::open_inputs(reduction.input, false, options.skip_bad_frames, notices);
      request = make_request(reduction, inputs, notices);
      scan = job::find_scan(inputs, reduction.input, notices);
    });
    now.identity = identity_of(request) + job::identity_of(inputs, reduction.input) + scan.identity;
    report.output = options.path;
    report.rows = report.frames = inputs.rows();
    const results::Destination destination{.path = options.path,
                                           .overwrite = options.overwrite || options.resume,
                                           .inputs = inputs.files,
                                           .raw = reduction.input.raw};
    job::check_report_path(options.report, destination);
    output = std::make_unique<results::StagedOutput>(destination, options.resume, observer);
    return request;
  }

  bool must_compare_frames(const Output& options) const {
    const auto needs = [&](const std::string& path) { return needs_contents(path, now.identity); };
    return options.resume && std::ranges::any_of(saved_parts() + std::vector{options.path}, needs);
  }

  void plan_work(const Output& options, const Request& request, const Observer& observer,
                 job::Report& report) {
    if (options.resume && file_exists(options.path) && (saved_parts().empty() || !options.overwrite)) {
      const auto change =
          attempt([&] { report.rows_skipped = check_finished(options.path, now, scan, observer); });
      report.was_finished = !change;
      if (!change) return;
      if (!options.overwrite && saved_parts().empty()) refuse_to_resume(options.path, change->message);
    }
    job::note_suspect_pixels(inputs.detectors[0].stack, request.mask, request.invalid, job::Look::thorough,
                             observer);
    file = std::make_unique<ResultFile>(output->path(), request, inputs.rows(), scan, now.identity);
    plan = {.order = inputs.order(take_earlier_work(options, request)),
            .skip_bad_frames = options.skip_bad_frames,
            .resumable = true};
    plan.work.reissue = !request.wants_images();  // A task that is done twice would be in the sum twice.
    if (const Index kept = inputs.rows() - std::ssize(plan.order.rows); kept > 0)
      observer.notice(fmt::format("resuming: {} of {} frames are done", kept, inputs.rows()));
  }
};

void reduce_frames(job::Team& team, Root& root, const Request& request, const io::ReadOptions& read,
                   const Observer& observer, job::Report& report) {
  const Index held = frames_held(request, read.memory_bytes);
  const Index reader_bytes = team.from_root([&] { return root.inputs.info().reader_bytes; });
  // A rank's own images, and while they are added up another rank's, as a message and as numbers.
  const Index pixel_bytes = held * size_of(request.type) + (request.wants_images() ? 3 * (8 + 8 + 4) : 0);
  const Index room =
      job::check_memory(team, reader_bytes + pixel_bytes * request.shape.pixels(), "lower --read-memory");
  const job::SharedBlocks slabs = team.share(
      slab_count(request), [&](Index slab) { return packed_slab(request, slab); }, room);
  const std::string prefix = team.from_root(
      [&] { return fmt::format("{}/sums-{:x}", root.output->folder(), std::random_device{}()); });
  team.broadcast(root.now.identity);
  std::unique_ptr<Reducer> reducer;
  team.together([&] { reducer = std::make_unique<Reducer>(request, slabs.blocks, held); });
  reducer->file = root.file.get();
  reducer->save = [&, path = fmt::format("{}-{}.h5", prefix, team.rank())] {
    if (!reducer->partial.rows.empty()) save_partial(path, root.now.identity, reducer->partial);
  };
  report.end_phase("setup");

  const job::DeferStop until_saved;
  job::StackSource source(root.inputs, read, io::Hashing::along);
  std::vector<results::RowLabel> skipped;
  if (auto failure =
          attempt([&] { skipped = run_pass(team, source, *reducer, root.plan, observer, report); })) {
    const bool is_saved = !attempt([&] { team.together(reducer->save); });
    if (is_saved && failure->code == ExitCode::interrupted)
      failure->message += "; finished work is kept, and --resume does the rest";
    failure->raise();
  }
  report.end_phase("integrate");
  Images& images = reducer->partial.images;
  if (request.wants_images())
    team.add_up([&] { return to_wire(images); },
                [&](ByteView other) { add_images(images, from_wire<Images>(other)); });
  team.from_root([&] {
    if (!root.earlier.valid_frames.empty()) add_images(images, root.earlier);
    blank_invalid_pixels(request, images);
    root.file->finish(images, skipped);
    root.output->commit();
  });
}

}  // namespace

job::Report run_reduce(job::Team& team, const Reduction& reduction, const Observer& observer) {
  if (!reduction.operations.wants_images() && !reduction.operations.wants_frame_values())
    throw Refused("say what to compute: --op sum, max, frame-sum or com, or --annulus INNER:OUTER");
  job::Report report;
  team.timeout = reduction.output.stall_timeout;
  Root root;
  const Request request = team.from_root([&] {
    Request opened;
    job::while_opening(team, reduction.input.paths, [&] { opened = root.open(reduction, observer, report); });
    return opened;
  });
  const io::ReadOptions read = job::read_options(reduction.input);
  if (team.from_root([&] { return root.must_compare_frames(reduction.output); })) {
    if (team.is_root()) observer.notice(job::comparing_notice);
    root.now.contents.resize(report.rows);
    job::hash_rows(team, root.inputs, read, std::array{Range{0, report.rows}}, root.now.contents, observer);
  }
  team.from_root([&] {
    job::while_opening(team, reduction.input.paths,
                       [&] { root.plan_work(reduction.output, request, observer, report); });
  });
  team.broadcast(report.was_finished);
  if (!report.was_finished) reduce_frames(team, root, request, read, observer, report);
  team.from_root([&] {
    for (const std::string& path : root.saved_parts()) remove_file(path);
  });
  close_report(team, report, reduction.output.report);
  report.text = fmt::format("reduced {} frames to {} in {}", report.frames_done, report.output,
                            duration_text(report.seconds));
  return report;
}

}  // namespace ringfold::reduce
