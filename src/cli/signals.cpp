#include "cli/signals.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <unistd.h>

#include <algorithm>
#include <array>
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

bool is_within_hdf5() {
  std::array<void*, 32> calls{};
  return std::any_of(calls.begin(), calls.begin() + backtrace(calls.data(), calls.size()), [](void* call) {
    Dl_info place{};
    return dladdr(call, &place) != 0 && std::strstr(place.dli_fname, "libhdf5") != nullptr;
  });
}

void on_crash(int signal) {
  if (!is_within_hdf5()) return void(raise(signal));
  for (const char* text : {"ringfold: error: ", h5::last_opened_file(),
                           ": the HDF5 library crashed after opening this file, so it is probably damaged; "
                           "check it with h5dump, and restore it from a copy\n"})
    say(text);
  _exit(static_cast<int>(ExitCode::failed));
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

  static std::array<char, 1 << 16> spare_stack;  // A loop of links can use up the usual one.
  const stack_t stack{spare_stack.data(), 0, spare_stack.size()};
  sigaltstack(&stack, nullptr);
  is_within_hdf5();  // The first call allocates, which a broken heap would not allow.
  action.sa_handler = on_crash;
  action.sa_flags = SA_ONSTACK | SA_RESETHAND | SA_NODEFER;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) sigaction(signal, &action, nullptr);
  io::survive_bus_errors();
}

}  // namespace ringfold::cli
