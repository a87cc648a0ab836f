#include "cli/plot/ticks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace ringfold::plot {
namespace {

int decade_of(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

/// "10⁻⁴".
std::string power_text(int power) {
  constexpr std::array<const char*, 10> raised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = "10";
  for (const char digit : std::to_string(power)) text += digit == '-' ? "⁻" : raised.at(digit - '0');
  return text;
}

/// With the digits down to 10^last_decade. Values up to `largest` get the same form.
std::string tick_text(double value, int last_decade, double largest) {
  const int decade = decade_of(largest);
  if (value == 0) return "0";
  if (decade >= -4 && (decade < 6 || last_decade < 3))
    return fmt::format("{:.{}f}", value, std::max(0, -last_decade));
  return fmt::format("{:.{}f}×{}", value / std::pow(10, decade), std::max(0, decade - last_decade),
                     power_text(decade));
}

}  // namespace

std::vector<Tick> linear_ticks(Interval range, double most, bool whole) {
  const double largest = std::max(std::fabs(range.low), std::fabs(range.high));
  const double least_step = std::max({(range.high - range.low) / most, whole ? 1 : 0.0, largest * 1e-14});
  if (!std::isnormal(least_step)) return {};
  double step = std::pow(10, decade_of(least_step));
  for (const double factor : {2.0, 2.5, 2.0}) step *= step < least_step * (1 - 1e-9) ? factor : 1;
  const auto first = static_cast<Index>(std::ceil(range.low / step - 1e-6));
  const auto last = static_cast<Index>(std::floor(range.high / step + 1e-6));
  const double largest_tick =
      static_cast<double>(std::max({std::abs(first), std::abs(last), Index{1}})) * step;
  std::vector<Tick> ticks;
  for (Index index = first; index <= last; ++index) {
    const double value = static_cast<double>(index) * step;
    ticks.push_back({value, tick_text(value, whole ? 0 : decade_of(step), largest_tick)});
  }
  return ticks;
}

std::vector<Tick> log_ticks(Interval range, double most) {
  const double decades = std::log10(range.high) - std::log10(range.low);
  if (!std::isfinite(decades)) return {};
  if (decades < 1) return linear_ticks(range, most);
  const bool has_few = decades * 3 <= most;
  const int every = static_cast<int>(std::ceil(decades / most));
  std::vector<Tick> ticks;
  for (int power = decade_of(range.low); power <= decade_of(range.high); ++power) {
    for (int digit = 1; digit <= (every == 1 ? 9 : 1); ++digit) {
      const double value = digit * std::pow(10, power);
      if (value < range.low * (1 - 1e-9) || value > range.high * (1 + 1e-9)) continue;
      ticks.push_back({value, ""});
      if (has_few && (digit <= 2 || digit == 5)) ticks.back().text = tick_text(value, power, value);
      if (!has_few && digit == 1 && power % every == 0) ticks.back().text = power_text(power);
    }
  }
  return ticks;
}

}  // namespace ringfold::plot
