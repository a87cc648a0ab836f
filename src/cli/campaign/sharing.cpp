#include "cli/campaign/sharing.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace ringfold::campaign {
namespace {

/// What opening and closing a dataset costs, roughly: one batch of an Eiger 4M. Ranks that share the dataset
/// all wait for that long.
constexpr double overhead = 16 * 4.5e6;

}  // namespace

Index count_shared(std::span<const double> work, int ranks) {
  double rest = std::accumulate(work.begin(), work.end(), overhead * static_cast<double>(work.size()));
  double together = 0;
  double soonest = std::numeric_limits<double>::infinity();
  Index best = 0;
  for (Index shared = 0; shared < std::ssize(work); ++shared) {
    const double longest = work[shared] + overhead;
    const double end = together + std::max(longest, rest / ranks);
    // Rounding must not decide a tie.
    if (end < soonest * 0.999) {
      soonest = end;
      best = shared;
    }
    together += work[shared] / ranks + overhead;
    rest -= longest;
  }
  return together < soonest * 0.999 ? std::ssize(work) : best;
}

std::vector<std::vector<Index>> split_evenly(std::span<const double> work, Index jobs) {
  std::vector<Index> order(work.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [work](Index a, Index b) { return work[a] > work[b]; });

  std::vector<std::vector<Index>> groups(std::min<Index>(jobs, std::ssize(work)));
  std::vector<double> loads(groups.size());
  for (const Index index : order) {
    const auto lightest = std::min_element(loads.begin(), loads.end()) - loads.begin();
    groups[lightest].push_back(index);
    loads[lightest] += work[index] + overhead;
  }
  for (auto& group : groups) std::sort(group.begin(), group.end());
  return groups;
}

}  // namespace ringfold::campaign
