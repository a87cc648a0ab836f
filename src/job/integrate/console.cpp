#include "job/integrate/console.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <ostream>

#include "base/error.hpp"

namespace ringfold::job {
namespace {

constexpr double bar_interval_seconds = 0.1;
constexpr int bar_width = 24;

/// In a log, lines come after 5 s and then ever more rarely, so that a night's run fills a few pages.
double line_interval(double elapsed_seconds) { return std::clamp(elapsed_seconds / 4, 5.0, 300.0); }

class Console {
 public:
  Console(std::ostream& out, bool terminal, std::string unit)
      : out_(out), terminal_(terminal), unit_(std::move(unit)) {}
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { erase_bar(); }

  void notice(const std::string& text) {
    erase_bar();
    out_ << "ringfold: note: " + text + "\n" << std::flush;
  }

  void progress(const Progress& now) {
    if (now.seconds < shown_.seconds || now.done < shown_.done) shown_ = {};  // Another stage has begun.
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
  std::string figures(const Progress& now) const {
    auto count = fmt::format("{}/{} {} ({}%)", now.done, now.total, unit_, 100 * now.done / now.total);
    if (now.done == 0 || now.seconds <= 0) return count;
    const double rate = static_cast<double>(now.done) / now.seconds;
    return fmt::format("{}, {:.{}f} {}/s, {} left", count, rate, rate < 100 ? 1 : 0, unit_,
                       duration_text(std::ceil(static_cast<double>(now.total - now.done) / rate)));
  }

  void erase_bar() {
    if (bar_is_open_) out_ << "\r\033[K" << std::flush;
    bar_is_open_ = false;
  }

  std::ostream& out_;
  bool terminal_;
  std::string unit_;
  Progress shown_;
  bool bar_is_open_ = false;
};

}  // namespace

bool stderr_is_terminal() {
  if (!std::getenv("OMPI_COMM_WORLD_RANK")) return isatty(STDERR_FILENO) != 0;
  std::array<char, 64> target{};
  if (readlink(fmt::format("/proc/{}/fd/2", getppid()).c_str(), target.data(), target.size() - 1) < 0)
    return false;
  const std::string_view device = target.data();
  return device.starts_with("/dev/pts/") || device.starts_with("/dev/tty");
}

Observer console_observer(std::ostream& out, bool terminal, const std::string& unit) {
  const auto console = std::make_shared<Console>(out, terminal, unit);
  return {[console](const std::string& text) { console->notice(text); },
          [console](const Progress& now) { console->progress(now); }};
}

std::string duration_text(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole >= 3600) return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
  if (whole >= 60) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  const bool round = seconds >= 10 || seconds == std::floor(seconds);
  return fmt::format("{:.{}f} s", seconds, round ? 0 : 2);
}

std::string size_text(Index bytes) {
  constexpr std::array<const char*, 7> units{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 999.5; ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}", value, unit > 0 && value < 9.95 ? 1 : 0, units.at(unit));
}

}  // namespace ringfold::job
