#include "compute/steps/placement.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/error.hpp"

namespace ringfold::steps {
namespace {

constexpr Index fewest_stops = 3;

/// The means of the runs of sorted values that lie less than `gap` apart.
std::vector<double> run_means(const std::vector<double>& sorted, double gap) {
  std::vector<double> means;
  for (std::size_t first = 0, end = 1; end <= sorted.size(); ++end) {
    if (end < sorted.size() && sorted[end] - sorted[end - 1] < gap) continue;
    double excess = 0;
    for (std::size_t i = first; i < end; ++i) excess += sorted[i] - sorted[first];
    means.push_back(sorted[first] + excess / static_cast<double>(end - first));
    first = end;
  }
  return means;
}

std::vector<double> distinct(const std::vector<double>& sorted) {
  return run_means(sorted, std::numeric_limits<double>::min());
}

/// The places at which a motor stood, given that its readings scatter. The gaps between its places are far
/// wider than those within one, so we cut where the gaps' sizes fall most. Empty if they never fall clearly.
std::vector<double> stops_of(const std::vector<double>& sorted) {
  std::vector<double> gaps(sorted.size() - 1);
  for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] = sorted[i + 1] - sorted[i];
  std::sort(gaps.begin(), gaps.end(), std::greater<>());
  double steepest = 2;
  double narrowest_step = 0;
  for (std::size_t steps = fewest_stops - 1; 2 * (steps + 1) <= sorted.size(); ++steps) {
    // Without this floor, the fall from an encoder's last digit to no gap at all would always win.
    const double floor = 0.02 * (sorted.back() - sorted.front()) / static_cast<double>(steps);
    if (gaps[steps - 1] <= steepest * (gaps[steps] + floor)) continue;
    steepest = gaps[steps - 1] / (gaps[steps] + floor);
    narrowest_step = gaps[steps - 1];
  }
  return narrowest_step > 0 ? run_means(sorted, narrowest_step) : std::vector<double>{};
}

/// For a motor that was read in flight: the means of `count` equal shares of its readings.
std::vector<double> shares_of(const std::vector<double>& sorted, Index count) {
  std::vector<double> means;
  for (Index share = 0; share < count; ++share) {
    const auto begin = sorted.begin() + std::ssize(sorted) * share / count;
    const auto end = sorted.begin() + std::ssize(sorted) * (share + 1) / count;
    means.push_back(std::accumulate(begin, end, 0.0) / static_cast<double>(end - begin));
  }
  return means;
}

Index nearest_of(const std::vector<double>& stops, double value) {
  const auto above = std::lower_bound(stops.begin() + 1, stops.end() - 1, value);
  return above - stops.begin() - (value - above[-1] < *above - value ? 1 : 0);
}

/// A range of angles that holds none of the measured ones.
struct Gap {
  double start = 0;
  double width = 0;
};

Gap widest_gap(std::span<const double> angles, double period) {
  std::vector<double> folded;
  folded.reserve(angles.size());
  for (const double angle : angles) folded.push_back(angle - period * std::floor(angle / period));
  std::sort(folded.begin(), folded.end());
  Gap widest{folded.back(), folded.front() + period - folded.back()};
  for (std::size_t i = 1; i < folded.size(); ++i) {
    if (folded[i] - folded[i - 1] > widest.width) widest = {folded[i - 1], folded[i] - folded[i - 1]};
  }
  return widest;
}

/// A stage that keeps turning from line to line comes back to the same angles.
void fold_turns(std::vector<double>& angles) {
  const auto [least, most] = std::minmax_element(angles.begin(), angles.end());
  if (*most - *least < 540) return;
  const Gap gap = widest_gap(angles, 360);
  const double cut = gap.start + gap.width / 2 - 360;
  for (double& angle : angles) angle -= 360 * std::floor((angle - cut) / 360);
}

/// Lays an even grid through the stops. A line that was never measured leaves a hole in it.
void set_translations(const std::vector<double>& stops, Placement& placement) {
  std::vector<double> gaps(stops.size() - 1);
  for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] = stops[i + 1] - stops[i];
  std::sort(gaps.begin(), gaps.end());
  const double usual = gaps[(gaps.size() - 1) / 2];
  double steps = 0;
  for (const double gap : gaps) steps += std::round(gap / usual);
  const double step = (stops.back() - stops.front()) / steps;
  const bool is_even = std::all_of(stops.begin(), stops.end(), [&](double stop) {
    const double place = (stop - stops.front()) / step;
    return std::abs(place - std::round(place)) <= 0.3;
  });
  if (!is_even || steps >= 2.0 * static_cast<double>(stops.size())) {
    throw Refused(
        "the {} translations from {:g} to {:g} are not evenly spaced: their steps run from {:g} to {:g}; "
        "check --translation, and leave out frames that are no part of the scan",
        stops.size(), stops.front(), stops.back(), gaps.front(), gaps.back());
  }
  placement.translations = static_cast<Index>(steps) + 1;
  placement.first_translation = stops.front();
  placement.translation_step = step;
}

}  // namespace

Placement place_rows(std::span<const double> translation, std::span<const double> rotation_deg) {
  std::vector<Index> rows;
  std::vector<double> shifts;
  std::vector<double> angles;
  for (Index row = 0; row < std::ssize(translation); ++row) {
    if (!std::isfinite(translation[row]) || !std::isfinite(rotation_deg[row])) continue;
    rows.push_back(row);
    shifts.push_back(translation[row]);
    angles.push_back(rotation_deg[row]);
  }
  const Index count = std::ssize(rows);
  if (count < fewest_stops * fewest_stops) {
    throw Refused("only {} rows have both a translation and a rotation, which is too few for a slice", count);
  }
  fold_turns(angles);
  std::vector<double> sorted_angles = angles;
  std::sort(sorted_angles.begin(), sorted_angles.end());
  std::sort(shifts.begin(), shifts.end());

  Placement placement;
  std::vector<double> stops = distinct(shifts);
  std::vector<double>& angle_stops = placement.angles_deg = distinct(sorted_angles);
  if (2 * std::ssize(stops) * std::ssize(angle_stops) > 3 * count) {  // The readings scatter.
    stops = stops_of(shifts);
    angle_stops = stops_of(sorted_angles);
    const auto share = [count](const std::vector<double>& other) {
      return other.empty() ? 0 : (count + std::ssize(other) / 2) / std::ssize(other);
    };
    if (stops.empty()) stops = shares_of(shifts, share(angle_stops));
    if (angle_stops.empty()) angle_stops = shares_of(sorted_angles, share(stops));
  }
  const auto refuse_grid = [&] {
    return Refused(
        "the motors of the {} rows do not fill a grid of translations and angles (found {} and {}); check "
        "--translation and --rotation",
        count, stops.size(), angle_stops.size());
  };
  if (std::ssize(stops) < fewest_stops || std::ssize(angle_stops) < fewest_stops) throw refuse_grid();
  set_translations(stops, placement);
  if (placement.cells() > 3 * count) throw refuse_grid();

  placement.cell_of_row.assign(translation.size(), -1);
  std::vector<bool> is_hit(placement.cells());
  for (Index i = 0; i < count; ++i) {
    const double place = std::round((translation[rows[i]] - stops.front()) / placement.translation_step);
    const Index cell = nearest_of(angle_stops, angles[i]) * placement.translations +
                       std::clamp<Index>(static_cast<Index>(place), 0, placement.translations - 1);
    placement.cell_of_row[rows[i]] = cell;
    is_hit[cell] = true;
  }
  if (5 * std::count(is_hit.begin(), is_hit.end(), true) < 2 * placement.cells()) throw refuse_grid();
  return placement;
}

double widest_gap_deg(std::span<const double> angles_deg) { return widest_gap(angles_deg, 180).width; }

}  // namespace ringfold::steps
