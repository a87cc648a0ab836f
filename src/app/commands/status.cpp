#include "sink/status.hpp"

#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "app/command.hpp"
#include "comm/session.hpp"
#include "run/console.hpp"

namespace ringfold::app {
namespace {

std::string advice(const sink::RunStatus& status) {
  if (status.state == "finished" || status.is_alive()) return {};
  if (status.left() == 0 && status.state != "damaged") return "ringfold merge finishes it";
  return "run the same integrate command with --resume";
}

void print_text(const std::string& path, const sink::RunStatus& status) {
  auto line = [](const char* name, const auto&... parts) {
    std::cout << std::left << std::setw(9) << name << concat(parts...) << '\n';
  };
  const sink::JobNote& job = status.job;
  line("output", path);
  line("state", status.state);
  line("done", status.done, " of ", status.rows, " frames");
  line("left", status.left(), " frames");
  if (const double rate = status.rows_per_second(); rate > 0) {
    line("rate", std::fixed, std::setprecision(1), rate, " frames/s",
         status.state == "running"
             ? ", about " + run::duration_text(static_cast<double>(status.left()) / rate) + " to go"
             : "");
  }
  line("errors", status.skipped, " frames skipped",
       status.damaged_subfiles > 0 ? concat(", ", status.damaged_subfiles, " subfiles damaged") : "");
  if (!job.error.empty()) line("", job.error);
  if (!job.host.empty()) {
    line("job", "process ", job.process, " on ", job.host, ", last heard from ",
         run::duration_text(std::max(0.0, sink::seconds_since_1970() - job.updated)), " ago");
  }
  if (!advice(status).empty()) line("next", advice(status));
}

void print_json(const std::string& path, const sink::RunStatus& status) {
  const nlohmann::ordered_json json{{"output", path},
                                    {"state", status.state},
                                    {"frames", status.rows},
                                    {"done", status.done},
                                    {"left", status.left()},
                                    {"skipped", status.skipped},
                                    {"frames_per_second", status.rows_per_second()},
                                    {"damaged_subfiles", status.damaged_subfiles},
                                    {"error", status.job.error},
                                    {"host", status.job.host},
                                    {"process", status.job.process}};
  std::cout << json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) << '\n';
}

void run_status(const Arguments& arguments) {
  if (arguments.positional.size() != 1) throw Refused("status takes one output: ringfold status OUT.h5");
  const std::string& path = arguments.positional[0];
  (arguments.has("json") ? print_json : print_text)(path, sink::run_status(path));
}

}  // namespace

Command status_command() {
  return {
      .name = "status",
      .summary = "Show how far a run has come, whether it is alive or dead",
      .operands = "OUT.h5",
      .options = {{"json", "", "Print JSON, for scripts."}},
      .examples = {"ringfold status out.h5"},
      .run =
          [](const Arguments& arguments) {
            comm::world().from_root([&] { run_status(arguments); });
            return ExitCode::done;
          },
  };
}

}  // namespace ringfold::app
