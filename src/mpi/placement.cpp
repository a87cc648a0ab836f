#include "mpi/placement.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

namespace ringfold::mpi {
namespace {

/// How many ranks sit on each CPU, core, cache and domain.
struct Load {
  std::map<int, int> cpu, core, l3, numa;

  auto at(const Cpu& place) {
    return std::tuple(cpu[place.id], core[place.core], numa[place.numa], l3[place.l3]);
  }
  void add(const Cpu& place) {
    ++cpu[place.id];
    ++core[place.core];
    ++l3[place.l3];
    ++numa[place.numa];
  }
};

std::vector<Cpu> usable_cpus(const std::vector<Cpu>& machine, const std::vector<int>& allowed) {
  const std::set<int> ids(allowed.begin(), allowed.end());
  std::vector<Cpu> usable;
  std::copy_if(machine.begin(), machine.end(), std::back_inserter(usable),
               [&](const Cpu& cpu) { return ids.contains(cpu.id); });
  return usable;
}

}  // namespace

std::vector<Seat> choose_seats(const std::vector<Cpu>& machine,
                               const std::vector<std::vector<int>>& allowed) {
  // Ranks with the least choice choose first.
  std::vector<std::size_t> order(allowed.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return allowed[a].size() < allowed[b].size(); });

  Load load;
  std::vector<std::optional<Cpu>> chosen(allowed.size());
  for (const std::size_t rank : order) {
    const auto usable = usable_cpus(machine, allowed[rank]);
    if (usable.empty()) continue;
    const Cpu best = *std::min_element(usable.begin(), usable.end(),
                                       [&](const Cpu& a, const Cpu& b) { return load.at(a) < load.at(b); });
    load.add(best);
    chosen[rank] = best;
  }

  std::vector<Seat> seats;
  for (std::size_t rank = 0; rank < allowed.size(); ++rank) {
    const auto& place = chosen[rank];
    if (!place) {
      seats.push_back({"", allowed[rank]});
      continue;
    }
    Seat& seat = seats.emplace_back(Seat{"", {}, place->numa, place->l3});
    const bool has_core_to_itself = load.core[place->core] == 1;
    for (const Cpu& cpu : usable_cpus(machine, allowed[rank])) {
      if (has_core_to_itself ? cpu.core == place->core : cpu.id == place->id) seat.cpus.push_back(cpu.id);
    }
  }
  return seats;
}

}  // namespace ringfold::mpi
