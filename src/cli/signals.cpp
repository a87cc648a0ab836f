#include "cli/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "io/chunks/mapped_stream.hpp"
#include "io/h5/handle.hpp"
#include "job/team/stop.hpp"

namespace ringfold::cli {
namespace {

std::atomic<int> received{0};
std::atomic<bool> speaking{false};

void say(const char* text) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, text, std::strlen(text));
}

void on_stop_signal(int signal) {
  // A second Ctrl-C is a person who has waited long enough. Launchers repeat the other signals themselves.
  const bool insists = received.exchange(signal) == SIGINT && signal == SIGINT;
  if (job::request_stop(signal == SIGUSR1 ? "SIGUSR1" : signal == SIGINT ? "SIGINT" : "SIGTERM") && !insists)
    return;
  // The launcher kills every rank when the first one ends, so the one that speaks goes first.
  const timespec head_start{0, speaking ? 0 : 200'000'000};
  nanosleep(&head_start, nullptr);
  if (speaking) say("ringfold: interrupted by a signal\n");
  _exit(static_cast<int>(ExitCode::interrupted));
}

}  // namespace

void install_signal_handlers(bool speaks) {
  speaking = speaks;
  struct sigaction action {};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
  // A file-size limit must come back as an error from write(), like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  io::survive_bus_errors();
}

}  // namespace ringfold::cli
