#include "cli/campaign/status.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/campaign/exporting.hpp"
#include "io/results/status.hpp"
#include "job/farm/farm.hpp"

namespace ringfold::campaign {
namespace {

constexpr std::array<std::string_view, 6> state_names{"done",    "running", "partial",
                                                      "changed", "missing", "failed"};

std::string_view name_of(State state) { return state_names.at(static_cast<std::size_t>(state)); }

std::string error_path(const Dataset& dataset) { return dataset.output + ".failed"; }

Status status_of(job::Team& team, const Dataset& dataset, job::MatrixCache& cache, bool only_if_done,
                 const Heartbeat& heartbeat) {
  Status status;
  Observer observer;
  observer.progress = [&](const Progress&) { heartbeat(); };
  const auto failure = attempt([&] {
    check_replaceable(dataset);
    Notices heard_when_it_runs;
    status = job::job_status(team, dataset.job(heard_when_it_runs), cache, only_if_done, observer);
    if (status.state == State::done && !is_exported(dataset)) {
      status.state = State::partial;
      status.detail = "it is still to be exported";
    }
    if (status.needs_work() && file_exists(error_path(dataset))) {
      status.state = State::failed;
      status.detail = trim(read_text_file(error_path(dataset), limits::header_bytes));
    }
  });
  if (failure) {
    heartbeat();  // The cause may be that the campaign is stopping.
    if (failure->code == ExitCode::interrupted) failure->raise();
    status.state = State::failed;
    status.detail = failure->message;
  }
  return status;
}

/// A file's name may hold line ends and terminal codes.
std::string printable(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char code) { return code < ' ' || code == 0x7f; }, ' ');
  return text;
}

/// Counts characters, where UTF-8 takes several bytes for some.
Index width_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](unsigned char code) { return (code & 0xc0) != 0x80; });
}

std::string note_of(const Status& status) {
  if (!status.detail.empty() || status.frames_skipped == 0) return printable(status.detail);
  return fmt::format("{} skipped", status.frames_skipped);
}

}  // namespace

std::vector<Status> survey(job::Team& team, std::span<const Dataset> datasets, job::MatrixCache& cache,
                           bool only_if_done) {
  // A dataset that was moved is read whole, so one may take far longer than the others.
  std::vector<Status> statuses(datasets.size());
  job::Farm farm;
  farm.work.todo = {{0, std::ssize(datasets)}};
  farm.work.max_task = 1;
  farm.work.reissue = false;
  farm.perform = [&](Range item, ByteView /*task*/, const Heartbeat& heartbeat) {
    return to_wire(status_of(team, datasets[item.begin], cache, only_if_done, heartbeat));
  };
  farm.collect = [&](Range item, ByteView status) { statuses[item.begin] = from_wire<Status>(status); };
  job::run_farm(team, farm, {});
  team.broadcast(statuses);
  return statuses;
}

void check_replaceable(const Dataset& dataset) {
  if (!file_exists(dataset.output) || !attempt([&] { results::run_status(dataset.output); })) return;
  throw Refused("{} exists and is not a result of ringfold; move it, or change \"output\"", dataset.output);
}

void record_error(const Dataset& dataset, const std::string& error) {
  // Where the folder cannot be written, the job's log is the only record.
  attempt([&] {
    if (error.empty()) {
      remove_file(error_path(dataset));
    } else {
      replace_file(error_path(dataset), error + "\n");
    }
  });
}

std::string status_line(const Dataset& dataset, const Status& status) {
  const auto note = note_of(status);
  return fmt::format("{}: {}{}{}{}", printable(dataset.name), name_of(status.state),
                     status.state == State::done ? fmt::format(", {} frames", status.frames) : "",
                     note.empty() ? "" : ": ", note);
}

std::string totals(std::span<const Status> statuses) {
  std::array<Index, state_names.size()> counts{};
  for (const auto& status : statuses) ++counts.at(static_cast<std::size_t>(status.state));
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0) parts.push_back(fmt::format("{} {}", counts[i], state_names[i]));
  }
  return fmt::format("{}{}{}", statuses.size(),
                     statuses.size() == 1 ? " dataset: " : " datasets: ", join(parts, ", "));
}

std::string status_table(std::span<const Dataset> datasets, std::span<const Status> statuses) {
  Index width = width_of("dataset");
  for (const auto& dataset : datasets) width = std::max(width, width_of(dataset.name));
  std::string table;
  const auto add_row = [&](const std::string& name, std::string_view state, const std::string& frames,
                           const std::string& note) {
    table += fmt::format("{}{}{:<7}{:>16}{}{}\n", name, std::string(width + 2 - width_of(name), ' '), state,
                         frames, note.empty() ? "" : "  ", note);
  };
  add_row("dataset", "state", "frames", "note");
  for (std::size_t i = 0; i < datasets.size(); ++i) {
    const auto& status = statuses[i];
    add_row(printable(datasets[i].name), name_of(status.state),
            status.frames > 0 ? fmt::format("{}/{}", status.frames_done, status.frames) : "-",
            note_of(status));
  }
  return fmt::format("{}{}\n", table, totals(statuses));
}

std::string status_json(std::span<const Dataset> datasets, std::span<const Status> statuses) {
  using Json = nlohmann::ordered_json;
  Json rows = Json::array();
  for (std::size_t i = 0; i < datasets.size(); ++i) {
    Json& row = rows.emplace_back();
    row["name"] = datasets[i].name;
    row["state"] = std::string(name_of(statuses[i].state));
    row["output"] = std::filesystem::absolute(datasets[i].output).lexically_normal().string();
    row["frames"] = statuses[i].frames;
    row["frames_done"] = statuses[i].frames_done;
    row["frames_skipped"] = statuses[i].frames_skipped;
    row["detail"] = statuses[i].detail;
  }
  const Json document{{"version", 1}, {"datasets", rows}};
  return document.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace ringfold::campaign
