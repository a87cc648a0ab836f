#include "job/pass/contents.hpp"

#include <bit>

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "io/frames/stamps.hpp"
#include "io/results/identity.hpp"
#include "job/pass/stack_source.hpp"

namespace ringfold::job {
namespace {

/// The pass finds the contents, and this only takes them to the root.
class ContentCollector final : public Consumer {
 public:
  explicit ContentCollector(std::span<std::uint64_t> contents) : contents_(contents) {}

  void add(Index, std::span<Frame>, std::span<const kernel::FrameUse>, const Heartbeat&) override {}
  void store(std::span<const results::RowLabel> labels) override {
    for (const results::RowLabel& label : labels) found_.emplace_back(label.row, label.content);
    // The root also finishes the rows that several tasks shared, outside any task of its own.
    if (!contents_.empty()) take(std::exchange(found_, {}));
  }
  Bytes task_result() override { return to_wire(std::exchange(found_, {})); }
  void collect(std::span<const Index>, ByteView result) override { take(from_wire<Found>(result)); }

 private:
  using Found = std::vector<std::pair<Index, std::uint64_t>>;

  void take(const Found& found) {
    for (const auto& [row, content] : found) contents_[row] = content;
  }

  std::span<std::uint64_t> contents_;
  Found found_;
};

std::uint64_t add_invalid_values(std::uint64_t hash, const matrix::InvalidValues& invalid) {
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  hash = mix_hash(hash, bits(invalid.valid_min), bits(invalid.valid_max));
  for (const auto& dummy : invalid.dummies)
    hash = mix_hash(hash, bits(dummy.value), bits(dummy.delta), dummy.wraps);
  return hash;
}

}  // namespace

results::InputRecord record_of(const Inputs& inputs, const config::ResolvedSetup& resolved,
                               const NamedTexts& identity) {
  results::InputRecord record{std::vector<std::uint64_t>(inputs.rows()), inputs.frames_per_detector(),
                              inputs.frames_per_row};
  // Where no range is given, the bins span all these positions.
  for (const geometry::Placement& placement : resolved.plan.movement.spanned) {
    const auto numbers = placement.numbers();
    record.rules = checksum(std::as_bytes(std::span(numbers)), record.rules);
  }
  // The chunks of a Zarr folder are files that no stack lists.
  NamedTexts chunks;
  std::copy_if(identity.begin(), identity.end(), std::back_inserter(chunks),
               [](const auto& entry) { return entry.first == "chunks"; });
  const std::uint64_t seed = results::identity_hash(chunks);
  for (Index number = 0; number < std::ssize(inputs.detectors); ++number) {
    const DetectorInput& detector = inputs.detectors[number];
    const FrameShape shape = detector.stack.info().shape;
    record.rules =
        add_invalid_values(mix_hash(record.rules, shape.rows, shape.columns), resolved.invalid[number]);
    const io::Stamps stamps(detector.stack);
    record.shares_chunks |= stamps.shares_chunks();
    for (Index place = 0; place < record.frames; ++place) {
      record.stamps[place / inputs.frames_per_row] +=
          mix_hash(seed, stamps.of(detector.selected()[place]), number, detector.use_of(place));
    }
  }
  return record;
}

void hash_rows(Team& team, Inputs& inputs, const io::ReadOptions& read, std::span<const Range> rows,
               std::span<std::uint64_t> contents, const Observer& observer) {
  PassPlan plan{.order = {}, .skip_bad_frames = true};
  team.from_root([&] {
    plan.order = inputs.order(rows);
    plan.work.batch = std::max<Index>(plan.work.batch / inputs.frames_per_row, 1);
  });
  StackSource source(inputs, read, io::Hashing::alone);
  ContentCollector collector(team.is_root() ? contents : std::span<std::uint64_t>());
  Report unused;
  Observer quiet;  // A bad frame is for the real pass to report.
  quiet.progress = observer.progress;
  run_pass(team, source, collector, plan, quiet, unused);
}

void read_contents(Team& team, const std::string& output, const results::OpenOptions& options,
                   results::Description& description, Inputs& inputs, const io::ReadOptions& read,
                   const Observer& observer, ContentCheck check) {
  std::vector<std::uint64_t>& contents = description.record.contents;
  std::vector<Range> rows;
  const auto find_rows = [&] {
    rows = results::rows_to_compare(output, description, options, check == ContentCheck::if_finished);
    if (!rows.empty() && contents.empty()) {
      observer.notice(comparing_notice);
      contents.resize(description.rows);
    }
    return !rows.empty();
  };
  bool has_read = false;
  for (; team.from_root(find_rows); has_read = true) hash_rows(team, inputs, read, rows, contents, observer);
  if (!has_read) return;
  team.from_root([&] {
    if (check == ContentCheck::dry_run) return;
    if (const auto failure = attempt([&] { results::note_stamps(output, description, options); }))
      observer.notice(failure->message + "; so the frames will be compared again next time");
  });
}

}  // namespace ringfold::job
