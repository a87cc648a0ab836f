#include "cli/console.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::cli {
namespace {

constexpr double bar_interval_seconds = 0.1;
constexpr int bar_width = 24;

/// In a log, lines come after 5 s and then ever more rarely, so that a night's run fills a few pages.
double line_interval(double elapsed_seconds) { return std::clamp(elapsed_seconds / 4, 5.0, 300.0); }

std::string notice_line(const std::string& text) {
  return (text.starts_with("warning: ") ? "ringfold: " : "ringfold: note: ") + text;
}

class Console {
 public:
  Console(std::ostream& out, bool terminal) : out_(out), terminal_(terminal) {}
  Console(Console&&) = delete;
  ~Console() { erase_bar(); }

  void notice(const std::string& text) {
    erase_bar();
    out_ << notice_line(text) + "\n" << std::flush;
  }

  void progress(const Progress& now) {
    if (now.seconds < shown_.seconds || now.done < shown_.done) shown_ = {};  // Another stage has begun.
    if (now.total == 0) return progress_so_far(now);
    const bool complete = now.done == now.total;
    const double interval = terminal_ ? bar_interval_seconds : line_interval(now.seconds);
    if (complete ? now.done == shown_.done : now.seconds - shown_.seconds < interval) return;
    shown_ = now;
    if (!terminal_) {
      out_ << figures(now) + "\n" << std::flush;
      return;
    }
    const auto filled = static_cast<std::size_t>(bar_width * now.done / now.total);
    out_ << fmt::format("\r[{}{}] {}\033[K{}", std::string(filled, '#'), std::string(bar_width - filled, '.'),
                        figures(now), complete ? "\n" : "")
         << std::flush;
    bar_is_open_ = !complete;
  }

 private:
  /// For a job that does not know how many frames will come.
  void progress_so_far(const Progress& now) {
    const double interval = terminal_ ? bar_interval_seconds : line_interval(now.seconds);
    if (now.done == shown_.done || now.seconds - shown_.seconds < interval) return;
    shown_ = now;
    const std::string text = counted(now.done, "frame") + " so far";
    out_ << (terminal_ ? "\r" + text + "\033[K" : text + "\n") << std::flush;
    bar_is_open_ = terminal_;
  }

  std::string figures(const Progress& now) const {
    auto count = fmt::format("{}/{} frames ({}%)", now.done, now.total, 100 * now.done / now.total);
    if (now.done == 0 || now.seconds <= 0) return count;
    const double rate = static_cast<double>(now.done) / now.seconds;
    return fmt::format("{}, {:.{}f} frames/s, {} left", count, rate, rate < 100 ? 1 : 0,
                       duration_text(std::ceil(static_cast<double>(now.total - now.done) / rate)));
  }

  void erase_bar() {
    if (bar_is_open_) out_ << "\r\033[K" << std::flush;
    bar_is_open_ = false;
  }

  std::ostream& out_;
  bool terminal_;
  Progress shown_;
  bool bar_is_open_ = false;
};

/// Under mpirun, whose ranks write to pipes, it is mpirun's standard error that counts.
bool stderr_is_terminal() {
  if (!std::getenv("OMPI_COMM_WORLD_RANK")) return isatty(STDERR_FILENO) != 0;
  std::array<char, 64> target{};
  if (readlink(fmt::format("/proc/{}/fd/2", getppid()).c_str(), target.data(), target.size() - 1) < 0)
    return false;
  const std::string_view device = target.data();
  return device.starts_with("/dev/pts/") || device.starts_with("/dev/tty");
}

}  // namespace

void print_line(const std::string& text) { std::cerr << text + "\n"; }
void print_notice(const std::string& text) { print_line(notice_line(text)); }

void print_notices(const Notices& notices) {
  for (const auto& notice : notices) print_notice(notice);
}

Observer console_observer() { return console_observer(std::cerr, stderr_is_terminal()); }

Observer console_observer(std::ostream& out, bool terminal) {
  const auto console = std::make_shared<Console>(out, terminal);
  return {[console](const std::string& text) { console->notice(text); },
          [console](const Progress& now) { console->progress(now); }};
}

}  // namespace ringfold::cli
