#include "io/results/status.hpp"

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"

namespace ringfold::cli {
namespace {

std::string advice(const results::RunStatus& status) {
  if (status.state == "finished" || status.is_alive()) return {};
  if (status.left() == 0 && !status.open_ended && status.state != "damaged")
    return "ringfold merge finishes it";
  return "run the same integrate command with --resume";
}

void print_status(const std::string& path, const results::RunStatus& status) {
  auto line = [](const char* name, const std::string& text) {
    std::cout << fmt::format("{:<9}{}\n", name, text);
  };
  const results::JobNote& job = status.job;
  line("output", path);
  line("state", status.state);
  line("done",
       fmt::format("{} of {} frames{}", status.done, status.rows, status.open_ended ? " so far" : ""));
  if (!status.open_ended) line("left", fmt::format("{} frames", status.left()));
  if (const double rate = status.rows_per_second(); rate > 0) {
    line("rate",
         fmt::format("{:.1f} frames/s{}", rate,
                     status.state == "running" && !status.open_ended
                         ? ", about " + duration_text(static_cast<double>(status.left()) / rate) + " to go"
                         : ""));
  }
  line("errors",
       fmt::format(
           "{} frames skipped{}", status.skipped,
           status.damaged_subfiles > 0 ? fmt::format(", {} subfiles damaged", status.damaged_subfiles) : ""));
  if (!job.error.empty()) line("", job.error);
  if (!job.host.empty())
    line("job", fmt::format("process {} on {}, last heard from {} ago", job.process, job.host,
                            duration_text(std::max(0.0, results::seconds_since_1970() - job.updated))));
  if (!advice(status).empty()) line("next", advice(status));
}

void print_status_json(const std::string& path, const results::RunStatus& status) {
  const nlohmann::ordered_json json{{"output", path},
                                    {"state", status.state},
                                    {"frames", status.rows},
                                    {"done", status.done},
                                    {"frames_done", status.done},
                                    {"left", status.left()},
                                    {"skipped", status.skipped},
                                    {"frames_per_second", status.rows_per_second()},
                                    {"damaged_subfiles", status.damaged_subfiles},
                                    {"error", status.job.error},
                                    {"host", status.job.host},
                                    {"process", status.job.process}};
  std::cout << json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
}

}  // namespace

Command status_command() {
  const auto json = std::make_shared<bool>();
  return {
      .name = "status",
      .summary = "Show how far a run has come, whether it is alive or dead",
      .operands = "OUT.h5",
      .options = {json_option(*json)},
      .examples = {"ringfold status out.h5"},
      .run = on_root([json](const Arguments& arguments) {
        const std::string& path = only_operand(arguments, "status OUT.h5");
        (*json ? print_status_json : print_status)(path, results::run_status(path));
        return ExitCode::done;
      }),
  };
}

}  // namespace ringfold::cli
