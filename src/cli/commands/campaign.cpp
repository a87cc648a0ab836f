#include <algorithm>
#include <iostream>

#include "base/limits.hpp"
#include "base/option_table.hpp"
#include "base/text.hpp"
#include "cli/campaign/runner.hpp"
#include "cli/campaign/submit.hpp"
#include "cli/command.hpp"
#include "cli/messages.hpp"
#include "job/integrate/job.hpp"
#include "mpi/session.hpp"

namespace ringfold::cli {
namespace {

namespace fs = std::filesystem;

struct Campaign {
  fs::path path;
  campaign::SlurmSettings slurm;  ///< On the root.
  std::vector<campaign::Dataset> datasets;
};

/// Moves every rank into the manifest's folder, where all its relative paths start.
Campaign load(const Arguments& arguments) {
  const auto& given = arguments.positional[1];
  Campaign loaded{fs::absolute(given), {}, {}};
  std::string text;
  mpi::world().from_root([&] { text = read_text_file(given, limits::header_bytes); });
  mpi::world().together([&] { fs::current_path(loaded.path.parent_path()); });

  loaded.datasets = mpi::world().from_root([&] {
    try {
      const auto options = job::job_options();
      const auto manifest = campaign::parse_manifest(text, options);
      loaded.slurm = manifest.slurm;
      Notices notices;
      auto datasets = campaign::list_datasets(manifest, options, notices);
      print_notices(notices);
      return campaign::select(std::move(datasets), arguments.all("only"));
    } catch (const Refused& error) {
      throw Refused("{}: {}", given, error.what());
    }
  });
  return loaded;
}

std::vector<campaign::Status> survey(const Campaign& loaded) {
  job::MatrixCache cache;
  return campaign::survey(mpi::world(), loaded.datasets, cache);
}

ExitCode show_status(const Campaign& loaded, bool json) {
  const auto statuses = survey(loaded);
  if (speaks())
    std::cout << (json ? campaign::status_json : campaign::status_table)(loaded.datasets, statuses);
  return ExitCode::done;
}

ExitCode run_here(const Campaign& loaded) {
  const auto statuses = campaign::run_datasets(mpi::world(), loaded.datasets, {print_notice, print_line});
  return mpi::world().from_root([&] {
    const auto any = [&statuses](auto test) { return std::any_of(statuses.begin(), statuses.end(), test); };
    if (any([](const auto& status) { return status.state == campaign::State::failed; })) {
      throw Failed("{}; `ringfold campaign status` lists the causes", campaign::totals(statuses));
    }
    print_line(campaign::totals(statuses));
    const bool skipped = any([](const auto& status) { return status.frames_skipped > 0; });
    return skipped ? ExitCode::skipped_frames : ExitCode::done;
  });
}

ExitCode submit_jobs(Campaign loaded, const Arguments& arguments) {
  const auto statuses = survey(loaded);
  mpi::world().from_root([&] {
    if (const auto jobs = arguments.last("jobs")) loaded.slurm.jobs = parse_integer(*jobs, "--jobs");
    const auto jobs = campaign::plan_jobs(loaded.path, loaded.slurm, loaded.datasets, statuses);
    print_line(campaign::totals(statuses) + (jobs.empty() ? "; nothing to submit" : ""));
    for (const auto& job : jobs) {
      if (arguments.has("dry-run")) {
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

ExitCode run_campaign(const Arguments& arguments) {
  if (arguments.positional.size() != 2) {
    throw Refused("give an action and a manifest: ringfold campaign run|submit|status MANIFEST");
  }
  const auto& action = arguments.positional[0];
  const std::vector<std::string> actions{"run", "submit", "status"};
  if (std::find(actions.begin(), actions.end(), action) == actions.end()) {
    throw Refused("campaign takes run, submit or status, not {}{}", in_quotes(action),
                  suggestion(action, actions));
  }
  if (arguments.has("json") && action != "status") throw Refused("--json goes with `campaign status`");
  if (arguments.has("jobs") && action != "submit") throw Refused("--jobs goes with `campaign submit`");

  const Campaign loaded = load(arguments);
  if (action == "submit") return submit_jobs(loaded, arguments);
  if (action == "run" && !arguments.has("dry-run")) return run_here(loaded);
  return show_status(loaded, arguments.has("json"));
}

}  // namespace

Command campaign_command() {
  return {"campaign",
          "Integrate a manifest's datasets, here or as SLURM jobs, or show where they stand",
          "run|submit|status MANIFEST",
          {{"only", "NAME", "Keep to the dataset of this name.", Option::Kind::plain, true},
           {"jobs", "N", "With submit: share the datasets among N jobs. Default: the manifest's, or 1."},
           {"dry-run", "", "Write nothing. submit prints its scripts, and run prints the status."},
           {"json", "", "With status: print JSON in place of a table."}},
          {"mpirun -n 16 ringfold campaign run beamtime.json",
           "ringfold campaign submit beamtime.json --jobs 4 --dry-run",
           "ringfold campaign status beamtime.json --json"},
          run_campaign};
}

}  // namespace ringfold::cli
