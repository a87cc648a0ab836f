#include "job/analysis/derived.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "base/checksum.hpp"
#include "io/h5/read.hpp"
#include "io/results/identity.hpp"
#include "io/results/space.hpp"
#include "io/results/stored_run.hpp"
#include "io/results/takeover.hpp"
#include "job/pass/inputs.hpp"
#include "job/pass/opening.hpp"

namespace ringfold::analysis {
namespace {

using results::RowStatus;

/// Of the rows that are made at once.
constexpr Index batch_bytes = Index{2} << 20;

/// Its frames have no pixels. They only tell the pass which rows were bad in the input.
class StatusSource final : public job::Source {
 public:
  StatusSource(const std::vector<RowStatus>& statuses, Index batch) : statuses_(statuses), batch_(batch) {}

  void describe(job::RowTask& task) override {
    job::RowTask::Part& part = task.parts.emplace_back();
    Rows rows;
    for (const Index row : task.rows) {
      const RowStatus status = statuses_.empty() ? RowStatus::good : statuses_[row];
      part.row_of.push_back(std::ssize(rows));
      part.monitor.push_back(status == RowStatus::bad_monitor ? steps::missing : 1);
      rows.emplace_back(row, status);
    }
    part.frames = to_wire(rows);
  }
  std::string name_frame(Index /*detector*/, Index row) const override { return fmt::format("row {}", row); }
  void announce(ByteView frames) override { parts_.push_back(from_wire<Rows>(frames)); }

  io::Batch next() override {
    frames_.clear();
    numbers_.clear();
    for (; done_ < parts_.front().size() && std::ssize(frames_) < batch_; ++done_) {
      const auto [row, status] = parts_.front()[done_];
      numbers_.push_back(row);
      Frame& frame = frames_.emplace_back();
      if (status != RowStatus::good) frame.error = "it is bad in the input";
      if (status == RowStatus::missing) frame.fault = Fault::missing;
      if (status == RowStatus::unreadable) frame.fault = Fault::unreadable;
    }
    if (frames_.empty()) {
      parts_.pop_front();
      done_ = 0;
    }
    return {frames_, numbers_};
  }

 private:
  using Rows = std::vector<std::pair<Index, RowStatus>>;

  const std::vector<RowStatus>& statuses_;
  Index batch_;
  std::deque<Rows> parts_;
  std::size_t done_ = 0;
  std::vector<Frame> frames_;
  std::vector<Index> numbers_;
};

class StepConsumer final : public job::RowConsumer {
 public:
  StepConsumer(const Plan& plan, Steps steps, const FillRows& fill)
      : RowConsumer(steps.row_bytes()), plan_(plan), steps_(std::move(steps)), fill_(fill) {}

  void open_rows(std::span<const Index> numbers) override {
    RowConsumer::open_rows(numbers);
    const std::span<std::byte> plain = steps_.plain_part(rows());
    std::fill(plain.begin(), plain.end(), std::byte{});
    fill_(numbers, plan_.plain, plain);
  }
  void add(Index, std::span<Frame>, std::span<const kernel::FrameUse>, const Heartbeat&) override {}
  void close_rows() override { steps_.apply(rows()); }

 private:
  const Plan& plan_;
  Steps steps_;
  const FillRows& fill_;
};

NamedTexts parameters_in(hid_t file, const std::string& entry) {
  NamedTexts parameters;
  const h5::Handle group = h5::try_open(file, entry + "/reduction/input");
  for (const std::string& name : group.valid() ? h5::children(group) : std::vector<std::string>{}) {
    if (const auto text = h5::string_at(group, name)) parameters.emplace_back(name, *text);
  }
  return parameters;
}

/// The wavelength that is stored again as the very same number of angstroms.
double metres_of(double angstrom) {
  double metres = angstrom > 0 ? angstrom / 1e10 : 0;
  for (int step = 0; step < 2 && metres > 0 && metres * 1e10 != angstrom; ++step)
    metres = std::nextafter(metres, metres * 1e10 < angstrom ? 1.0 : 0.0);
  return metres;
}

void check_destination(const Derivation& job) {
  std::vector<std::string> inputs{job.input};
  if (!job.analysis.subtract.empty()) inputs.push_back(job.analysis.subtract);
  const results::Destination destination{.path = job.output.path, .overwrite = true, .inputs = inputs};
  results::check_destination(destination);
  results::check_output_path(job.output.path, job::open_options(job.output));
  job::check_report_path(job.output.report, destination);
}

}  // namespace

std::vector<results::Result> open_input(job::Team& team, const Derivation& job, const Observer& observer) {
  team.timeout = job.output.stall_timeout;
  team.from_root([&] {
    job::while_opening(team, {job.input}, [&] {
      results::clear_dead_lock(job.output.path, job.output.resume, observer);
      check_destination(job);
    });
  });
  std::vector<results::Result> outputs;
  team.together([&] {
    job::while_opening(team, {job.input}, [&] {
      const results::Result whole(job.input, "");
      for (const std::string& name : whole.outputs()) outputs.emplace_back(job.input, name);
    });
    const results::Result& first = outputs.front();
    const Index begin = first.rows() * team.rank() / team.size();
    std::vector<Index> share(first.rows() * (team.rank() + 1) / team.size() - begin);
    std::iota(share.begin(), share.end(), begin);
    if (!share.empty()) first.expect_sound(share);
  });
  return outputs;
}

results::Description describe_copy(const Derivation& job, std::span<const results::Result> input,
                                   const std::vector<std::string>& columns) {
  const results::Result& first = input.front();
  const h5::Handle file = h5::open_file(job.input);
  results::Description copy;
  copy.rows = first.rows();
  for (const results::Result& output : input) {
    for (const std::string& name : columns) {
      const results::Column* const column = output.find(name);
      if (column == nullptr) continue;
      copy.layout.columns.push_back(
          {std::ssize(copy.patterns), name, column->type, column->shape, copy.layout.row_bytes});
      copy.layout.row_bytes += 8 * ceil_div(column->bytes(), 8);
    }
    results::Pattern& pattern = copy.patterns.emplace_back(output.pattern());
    const std::string entry = "/entry/" + pattern.name;
    pattern.solid_angle_applied = h5::number_at(file, entry + "/solid_angle_applied").value_or(0) != 0;
    pattern.polarization_applied = h5::number_at(file, entry + "/polarization_applied").value_or(0) != 0;
  }
  copy.parameters = parameters_in(file, "/entry") + NamedTexts{{"analysis", job.command}};
  copy.wavelength_m =
      metres_of(h5::number_at(file, "/entry/instrument/monochromator/wavelength").value_or(0));
  copy.instrument_name = h5::string_at(file, "/entry/instrument/name").value_or(copy.instrument_name);

  results::Sources sources = first.sources();
  for (Index row = 0; row < std::ssize(sources.file); ++row)
    results::add_origin(copy.origins, sources.file[row], sources.index[row]);
  copy.files = std::move(sources.files);
  copy.monitor = first.monitor();
  copy.series = first.series();
  copy.scan = first.scan();

  // Equal identities give equal rows, but for those that were skipped.
  const NamedTexts identity = results::read_identity(h5::open(file, "/entry/ringfold"));
  copy.arithmetic_version =
      results::read_stored_run(job.input).value_or(results::StoredRun{}).arithmetic_version;
  copy.identity = {{"result", hash_text(results::identity_hash(
                                  identity, checksum(std::as_bytes(std::span(first.statuses())))))}};
  return copy;
}

void write_derived(job::Team& team, const Derivation& job, DerivedRows& rows, const Observer& observer,
                   job::Report& report) {
  results::Description& description = rows.description;
  const Plan plan = team.from_root([&] {
    Plan made;
    job::with_notices(observer, [&](Notices& notices) {
      Planner planner(std::vector(description.patterns.size(), job.analysis), description);
      planner.lay_out(description, notices);
      made = planner.finish(description, rows.correlations, notices);
    });
    results::check_space(job.output.path, description, job.output.mode,
                         results::check_output(job.output.path, description, job::open_options(job.output)),
                         observer);
    report.output = job.output.path;
    report.frames = report.rows = description.rows;
    return made;
  });
  const Index row_bytes = Steps(plan).row_bytes();
  const Index batch = std::clamp<Index>(batch_bytes / row_bytes, 1, 1024);
  const auto plan_pass = [&](std::span<const Range> left) {
    job::PassPlan pass;
    for (const Range range : left) {
      for (Index row = range.begin; row < range.end; ++row) pass.order.rows.push_back(row);
    }
    pass.order.group_starts.assign(pass.order.rows.size(), true);
    pass.work.batch = batch;
    if (job.output.mode == WriteMode::collective) pass.work.round_items = 32 * batch;
    return pass;
  };
  Output output = job.output;
  output.skip_bad_frames = true;
  job::run_resumable(
      team,
      {output, description, plan_pass, [&] { return std::make_unique<StatusSource>(rows.statuses, batch); },
       [&] { return std::make_unique<StepConsumer>(plan, Steps(plan), rows.fill); }, rows.prepare},
      observer, report);
  job::close_report(team, report, output.report);
}

}  // namespace ringfold::analysis
