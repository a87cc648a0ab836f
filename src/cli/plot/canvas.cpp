#include "cli/plot/canvas.hpp"

#include <algorithm>

#include "cli/plot/ticks.hpp"
#include "io/results/result.hpp"

namespace ringfold::plot {
namespace {

Ruler even_ruler(double first, double last, Index count, Index pixels) {
  const double half = first == last ? 0.5 : (last - first) / static_cast<double>(count - 1) / 2;
  Ruler ruler{{first - half, last + half}, std::min(count, pixels), {}};
  for (Index item = 0; item < count; ++item) {
    const Index cell = item * ruler.cells / count;
    ruler.cells_of.push_back({cell, cell + 1});
  }
  return ruler;
}

}  // namespace

Ruler numbered_ruler(Index first, Index last, Index count, Index pixels) {
  Ruler ruler = even_ruler(static_cast<double>(first), static_cast<double>(last), count, pixels);
  ruler.side.counts = true;
  return ruler;
}

Ruler placed_ruler(std::span<const double> positions, Index pixels) {
  std::vector<double> sorted(positions.begin(), positions.end());
  if (const std::optional<double> step = results::even_step({{}, {}, {}, sorted, {}})) {
    Ruler ruler = even_ruler(std::min(sorted.front(), sorted.back()), std::max(sorted.front(), sorted.back()),
                             std::ssize(sorted), pixels);
    if (*step < 0) std::reverse(ruler.cells_of.begin(), ruler.cells_of.end());
    return ruler;
  }
  std::erase_if(sorted, [](double position) { return !std::isfinite(position); });
  std::sort(sorted.begin(), sorted.end());
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  if (sorted.empty()) return {{}, 1, std::vector<Range>(positions.size())};

  const bool is_alone = sorted.size() == 1;
  std::vector<double> edges{sorted[0] - (is_alone ? 0.5 : (sorted[1] - sorted[0]) / 2)};
  for (std::size_t next = 1; next < sorted.size(); ++next)
    edges.push_back((sorted[next - 1] + sorted[next]) / 2);
  edges.push_back(2 * sorted.back() - edges.back());
  Ruler ruler{{edges.front(), edges.back()}, pixels, {}};
  auto cell_at = [&](double edge) {
    return std::lround((edge - edges.front()) / (edges.back() - edges.front()) * static_cast<double>(pixels));
  };
  for (const double position : positions) {
    Range& cells = ruler.cells_of.emplace_back();
    if (!std::isfinite(position)) continue;
    const Index rank = std::lower_bound(sorted.begin(), sorted.end(), position) - sorted.begin();
    cells.begin = std::min<Index>(cell_at(edges[rank]), pixels - 1);
    cells.end = std::max<Index>(cell_at(edges[rank + 1]), cells.begin + 1);
  }
  return ruler;
}

Ruler log_ruler(std::span<const double> positions, Index pixels) {
  std::vector<double> logarithms;
  for (const double position : positions) logarithms.push_back(position > 0 ? std::log10(position) : NAN);
  Ruler ruler = placed_ruler(logarithms, pixels);
  ruler.side.ticks = log_ticks({std::pow(10, ruler.side.first), std::pow(10, ruler.side.last)}, 10);
  for (Tick& tick : ruler.side.ticks) tick.at = std::log10(tick.at);
  return ruler;
}

Ruler labelled_ruler(std::span<const double> values, Index pixels) {
  const Index count = std::ssize(values);
  Ruler ruler = numbered_ruler(0, count - 1, count, pixels);
  const Index labels = std::min<Index>(count, 9);
  for (Index label = 0; label < labels; ++label) {
    const Index item = label * (count - 1) / std::max<Index>(1, labels - 1);
    const double value = values[item];
    ruler.side.ticks.push_back({static_cast<double>(item), std::fabs(value) < 1e4
                                                               ? fmt::format("{:.4g}", value)
                                                               : fmt::format("{:.0f}", value)});
  }
  return ruler;
}

void Canvas::add(Index y_item, Index first_x_item, std::span<const double> values) {
  for (Index row = y_.cells_of[y_item].begin; row < y_.cells_of[y_item].end; ++row) {
    for (Index index = 0; index < std::ssize(values); ++index) {
      const Range columns = x_.cells_of[first_x_item + index];
      for (Index column = columns.begin; column < columns.end; ++column)
        means_.add(row * x_.cells + column, values[index]);
    }
  }
}

HeatMap Canvas::heat_map(const std::string& value_label) const {
  HeatMap map{{{y_.cells, x_.cells}, {}}, x_.side, y_.side, value_label};
  for (Index cell = 0; cell < y_.cells * x_.cells; ++cell)
    map.image.values.push_back(static_cast<float>(means_[cell]));
  return map;
}

}  // namespace ringfold::plot
