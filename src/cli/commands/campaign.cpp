#include <algorithm>
#include <iostream>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/campaign/follow.hpp"
#include "cli/campaign/submit.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/follow_options.hpp"
#include "cli/options/integrate_options.hpp"
#include "cli/options/options.hpp"
#include "cli/options/shared_options.hpp"
#include "io/results/takeover.hpp"
#include "job/integrate/job.hpp"

namespace ringfold::cli {
namespace {

namespace fs = std::filesystem;

struct Campaign {
  std::vector<std::string> only;
  std::string only_from;
  std::optional<Index> jobs;
  bool dry_run = false;
  bool json = false;
  bool follow = false;
  std::optional<double> idle_timeout;

  fs::path path;
  campaign::Manifest manifest;  ///< On the root.
  std::vector<campaign::Dataset> datasets;
};

/// The names that --only and --only-from give.
std::vector<std::string> chosen_names(const Campaign& asked) {
  std::vector<std::string> names = asked.only;
  if (asked.only_from.empty()) return names;
  for (const std::string& line : split(read_text_file(asked.only_from), '\n')) {
    if (!trim(line).empty()) names.emplace_back(trim(line));
  }
  if (names.empty()) throw Refused("{} names no dataset; write one name on each line", asked.only_from);
  return names;
}

/// Moves every rank into the manifest's folder, where all its relative paths start.
void load(job::Team& team, const std::string& given, Campaign& loaded) {
  loaded.path = fs::absolute(given);
  std::string text;
  team.from_root([&] {
    text = read_text_file(given, limits::header_bytes);
    loaded.only = chosen_names(loaded);
  });
  team.together([&] { fs::current_path(loaded.path.parent_path()); });

  loaded.datasets = team.from_root([&] {
    try {
      const auto options = integrate_options();
      loaded.manifest = campaign::parse_manifest(text, options);
      if (loaded.follow) return std::vector<campaign::Dataset>{};
      Notices notices;
      auto datasets = campaign::list_datasets(loaded.manifest, options, notices);
      print_notices(notices);
      return campaign::select(std::move(datasets), loaded.only);
    } catch (const Refused& error) {
      throw Refused("{}: {}", given, error.what());
    }
  });
}

std::vector<campaign::Status> survey(job::Team& team, const Campaign& loaded) {
  job::MatrixCache cache;
  return campaign::survey(team, loaded.datasets, cache);
}

ExitCode show_status(job::Team& team, const Campaign& loaded) {
  const auto statuses = survey(team, loaded);
  if (team.is_root())
    std::cout << (loaded.json ? campaign::status_json : campaign::status_table)(loaded.datasets, statuses);
  return ExitCode::done;
}

/// Otherwise a dataset whose job has just died on another host would be left alone, as running.
void clear_dead_locks(job::Team& team, const Campaign& loaded) {
  team.from_root([&] {
    std::vector<std::string> outputs;
    outputs.reserve(loaded.datasets.size());
    for (const auto& dataset : loaded.datasets) outputs.push_back(dataset.output);
    results::clear_dead_locks(outputs, console_observer());
  });
}

std::vector<campaign::Status> follow_here(job::Team& team, const Campaign& loaded) {
  std::optional<double> idle_timeout = loaded.idle_timeout;
  team.from_root([&] {
    const auto given = loaded.manifest.settings.find("idle-timeout");
    if (!idle_timeout && given != loaded.manifest.settings.end() && !given->second.empty())
      idle_timeout = idle_seconds({given->second.back(), "idle-timeout"});
  });
  campaign::NewDatasets datasets(loaded.manifest, integrate_options(), loaded.only);
  return campaign::follow_datasets(team, datasets, idle_timeout, {print_notice, print_line});
}

ExitCode run_here(job::Team& team, const Campaign& loaded) {
  clear_dead_locks(team, loaded);
  const auto statuses = loaded.follow
                            ? follow_here(team, loaded)
                            : campaign::run_datasets(team, loaded.datasets, {print_notice, print_line});
  return team.from_root([&] {
    const auto any = [&statuses](auto test) { return std::any_of(statuses.begin(), statuses.end(), test); };
    if (any([](const auto& status) { return status.state == campaign::State::failed; }))
      throw Failed("{}; `ringfold campaign status` lists the causes", campaign::totals(statuses));
    if (any([](const auto& status) { return status.state == campaign::State::partial; }))
      throw Interrupted("{}; frames that were announced have not come", campaign::totals(statuses));
    print_line(statuses.empty() ? "no dataset has come" : campaign::totals(statuses));
    const bool skipped = any([](const auto& status) { return status.frames_skipped > 0; });
    return skipped ? ExitCode::skipped_frames : ExitCode::done;
  });
}

ExitCode submit_jobs(job::Team& team, Campaign& loaded) {
  if (!loaded.dry_run) clear_dead_locks(team, loaded);
  const auto statuses = survey(team, loaded);
  team.from_root([&] {
    loaded.manifest.slurm.jobs = loaded.jobs.value_or(loaded.manifest.slurm.jobs);
    const auto jobs = campaign::plan_jobs(loaded.path, loaded.manifest.slurm, loaded.datasets, statuses);
    print_line(campaign::totals(statuses) + (jobs.empty() ? "; nothing to submit" : ""));
    for (const auto& job : jobs) {
      if (loaded.dry_run) {
        std::cout << job.script << '\n';
      } else {
        const auto number = campaign::submit(job);
        std::cout << "submitted job " << number << " for " << job.datasets << " of them: " << job.path
                  << '\n';
      }
    }
  });
  return ExitCode::done;
}

ExitCode run_campaign(job::Team& team, const Arguments& arguments, Campaign& loaded) {
  if (arguments.operands.size() != 2)
    throw Refused("give an action and a manifest: ringfold campaign run|submit|status MANIFEST");
  const auto& action = arguments.operands[0];
  const std::vector<std::string> actions{"run", "submit", "status"};
  if (std::find(actions.begin(), actions.end(), action) == actions.end())
    throw Refused("campaign takes run, submit or status, not {}{}", in_quotes(action),
                  suggestion(action, actions));
  if (loaded.json && action != "status") throw Refused("--json goes with `campaign status`");
  if (loaded.jobs && action != "submit") throw Refused("--jobs goes with `campaign submit`");
  if (loaded.follow && (action != "run" || loaded.dry_run))
    throw Refused("--follow goes with `campaign run`, and not with --dry-run");
  expect_following(arguments, loaded.follow);

  load(team, arguments.operands[1], loaded);
  if (action == "submit") return submit_jobs(team, loaded);
  if (action == "run" && !loaded.dry_run) return run_here(team, loaded);
  return show_status(team, loaded);
}

}  // namespace

Command campaign_command() {
  const auto asked = std::make_shared<Campaign>();
  return {
      "campaign",
      "Integrate a manifest's datasets, here or as SLURM jobs, or show where they stand",
      "run|submit|status MANIFEST",
      {{"only", "NAME", "Keep to the dataset of this name, or to those that match it as a wildcard.",
        store(asked->only), Option::repeatable},
       {"only-from", "FILE", "Keep to the datasets that this file names, one on each line.",
        store(asked->only_from)},
       {"jobs", "N", "With submit: share the datasets among N jobs. Default: the manifest's, or 1.",
        [asked](const Value& value) { asked->jobs = value.integer(); }},
       {"dry-run", "", "Write nothing. submit prints its scripts, and run prints the status.",
        store(asked->dry_run)},
       {"follow", "", "With run: follow each dataset as it appears, until the campaign is stopped.",
        store(asked->follow)},
       {"idle-timeout", "SECONDS",
        "With --follow: end when nothing has come for so long. Default: the manifest's, or never.",
        [asked](const Value& value) { asked->idle_timeout = idle_seconds(value); }},
       json_option(asked->json)},
      {"mpirun -n 16 ringfold campaign run beamtime.json",
       "ringfold campaign submit beamtime.json --jobs 4 --dry-run",
       "ringfold campaign status beamtime.json --json"},
      [asked](job::Team& team, const Arguments& arguments) { return run_campaign(team, arguments, *asked); }};
}

}  // namespace ringfold::cli
