#include "io/results/job_note.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstdlib>

#include "base/text.hpp"

namespace ringfold::results {
namespace {

/// Every note has this size, so that one can still be written when the disk is full.
constexpr std::size_t note_bytes = 2048;

std::string slurm_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

double JobNote::age_seconds() const { return seconds_since_1970() - updated; }

JobNote own_note() {
  JobNote note;
  note.state = "running";
  note.host = host_name();
  note.process = ::getpid();
  note.started = seconds_since_1970();
  if (const std::string job = slurm_variable("SLURM_JOB_ID"); !job.empty())
    note.slurm_job = trim(job + " " + slurm_variable("SLURM_CLUSTER_NAME"));
  note.slurm_restarts = to_integer(slurm_variable("SLURM_RESTART_COUNT")).value_or(0);
  note.slurm_step = slurm_variable("SLURM_STEP_ID");
  return note;
}

JobNote parse_job_note(std::string_view text) {
  JobNote note;
  for (const std::string& line : split(text, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    const std::string key = line.substr(0, colon);
    const std::string value(trim(line.substr(colon + 1)));
    if (key == "state") note.state = value;
    if (key == "host") note.host = value;
    if (key == "process") note.process = to_integer(value).value_or(0);
    if (key == "started") note.started = to_number(value).value_or(0);
    if (key == "updated") note.updated = to_number(value).value_or(0);
    if (key == "rows") note.rows = to_integer(value).value_or(0);
    if (key == "system lock") note.has_system_lock = value != "no";
    if (key == "slurm job") note.slurm_job = value;
    if (key == "slurm restarts") note.slurm_restarts = to_integer(value).value_or(0);
    if (key == "slurm step") note.slurm_step = value;
    if (key == "error") note.error = value;
  }
  return note;
}

JobNote read_note(const File& file) {
  std::string text(note_bytes, '\0');
  text.resize(file.read_some(0, std::as_writable_bytes(std::span(text))));
  return parse_job_note(text);
}

void write_note(File& file, const JobNote& note) {
  std::string text = fmt::format(
      "state: {}\nhost: {}\nprocess: {}\nstarted: {}\nupdated: {}\nrows: {}\nsystem lock: {}\n"
      "slurm job: {}\nslurm restarts: {}\nslurm step: {}\nerror: {}",
      note.state, note.host, note.process, number_text(note.started), number_text(note.updated), note.rows,
      note.has_system_lock ? "yes" : "no", note.slurm_job, note.slurm_restarts, note.slurm_step,
      join(split(note.error, '\n'), " "));
  text.resize(note_bytes, ' ');
  text.back() = '\n';
  file.write(0, std::as_bytes(std::span(text)));
}

}  // namespace ringfold::results
