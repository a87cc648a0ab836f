#include "mpi/signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

#include "mpi/failure.hpp"

namespace ringfold::mpi {
namespace {

std::atomic<int> deferrals{0};
std::atomic<int> received{0};
std::atomic<bool> speaking{false};

void on_stop_signal(int signal) {
  // A second Ctrl-C is a person who has waited long enough. Launchers repeat the other signals themselves.
  const bool insists = received.exchange(signal) == SIGINT && signal == SIGINT;
  if (deferrals > 0 && !insists) return;
  constexpr std::string_view message = "ringfold: interrupted by a signal\n";
  if (speaking) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  } else {
    // The launcher kills every rank when the first one ends, so the one that speaks goes first.
    const timespec head_start{0, 200'000'000};
    nanosleep(&head_start, nullptr);
  }
  _exit(static_cast<int>(ExitCode::interrupted));
}

}  // namespace

DeferStop::DeferStop() { ++deferrals; }
DeferStop::~DeferStop() { --deferrals; }

bool stop_requested() { return received != 0; }

void throw_if_stop_requested() {
  const int signal = received;
  if (signal == 0) return;
  throw Interrupted("interrupted by {}", signal == SIGUSR1  ? "SIGUSR1"
                                         : signal == SIGINT ? "SIGINT"
                                                            : "SIGTERM");
}

void install_signal_handlers(bool speaks) {
  speaking = speaks;
  struct sigaction action {};
  action.sa_handler = on_stop_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) sigaction(signal, &action, nullptr);
  // A file-size limit must come back as an error from write(), like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace ringfold::mpi
