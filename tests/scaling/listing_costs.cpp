#include "listing_costs.hpp"

#include "job/pass/stack_source.hpp"

namespace ringfold::scaling {
namespace {

job::Inputs open_tiny_frames() {
  Notices unsaid;
  Input input;
  input.paths = {"tiny.h5"};
  return job::open_inputs(input, false, false, unsaid);
}

/// Makes the source list its tiny frames as it would list those of the scenario.
void list_as_in(const Scenario& scenario, job::StackSource& source) {
  source.expect(job::workers_list(scenario.ranks, scenario.items, scenario.frame_pixels) ? 2 : 1,
                scenario.items);
}

/// Real descriptions, of frames that are never read. The root never finishes its own first task, so it does
/// nothing but serve; in the end the other rank takes that task.
class Unread final : public job::Source, public job::Consumer {
 public:
  Unread(job::StackSource& real, bool is_root) : real_(real), is_root_(is_root) {}

  void describe(job::RowTask& task) override { real_.describe(task); }
  Index frames_in(Index row) const override { return real_.frames_in(row); }
  void announce(ByteView) override {}
  io::Batch next() override { return is_root_ ? io::Batch{{&frame_, 1}, {&number_, 1}} : io::Batch{}; }
  void add(Index, std::span<Frame>, std::span<const kernel::FrameUse>, const Heartbeat& heartbeat) override {
    while (true) heartbeat();
  }

 private:
  job::StackSource& real_;
  bool is_root_;
  Frame frame_;
  Index number_ = 0;
};

}  // namespace

Outcome time_root_listing(job::Team& team, const Scenario& scenario) {
  if (team.size() != 2) throw Refused("list needs mpirun -n 2");
  job::Inputs inputs = open_tiny_frames();
  job::StackSource real(inputs, {});
  list_as_in(scenario, real);
  Unread unread(real, team.is_root());
  const job::PassPlan plan{inputs.order(std::array{Range{0, scenario.items}}),
                           {.batch = scenario.batch, .max_task = scenario.batch}};
  job::Report report;
  team.barrier();
  const Stopwatch watch;
  run_pass(team, unread, unread, plan, {}, report);
  return {watch.seconds(), ceil_div(scenario.items, scenario.batch)};
}

Outcome time_worker_listing(job::Team& /*team*/, const Scenario& scenario) {
  job::Inputs inputs = open_tiny_frames();
  job::StackSource source(inputs, {});
  list_as_in(scenario, source);
  Outcome outcome;
  for (Index first = 0; first < scenario.items; first += scenario.batch, ++outcome.tasks) {
    job::RowTask task{std::vector<Index>(scenario.batch)};
    std::iota(task.rows.begin(), task.rows.end(), first);
    source.describe(task);
    const Stopwatch watch;
    source.announce(task.parts[0].frames);
    source.close();
    outcome.seconds += watch.seconds();
  }
  return outcome;
}

}  // namespace ringfold::scaling
