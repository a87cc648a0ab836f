// What `ringfold plot` is asked to draw of results, and the chart that answers it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/plot/chart.hpp"

namespace ringfold::plot {

enum class Kind { pattern, waterfall, cake, map, trend, fit, frame, ranks };
/// In the order of the enumeration.
inline constexpr std::array<std::string_view, 8> kind_names{"pattern", "waterfall", "cake",  "map",
                                                            "trend",   "fit",       "frame", "ranks"};

struct Request {
  std::vector<std::string> inputs{};
  std::vector<std::string> names{};  ///< Of outputs, or patterns for them. Several are drawn over each other.
  std::optional<Kind> kind{};        ///< By default, what suits the result and the other options.
  std::vector<Slice> frames{};
  std::optional<Interval> radial_range{};  ///< Both ends are included.
  std::string quantity{};                  ///< In place of the intensity.
  std::string fit{};
  std::string against{};  ///< A counter, in place of the frame's number.
  std::optional<Index> sector{};
  std::optional<Index> component{};
  bool log_x = false;
  bool ignore_checksums = false;
};

/// Of any kind but frame and ranks. Throws Refused.
Chart result_chart(const Request& request, Notices& notices);

}  // namespace ringfold::plot
