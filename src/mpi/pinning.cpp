// The side of placement.hpp that talks to hwloc.
#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "mpi/placement.hpp"

namespace ringfold::mpi {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap new_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

std::vector<int> members(hwloc_const_bitmap_t bitmap) {
  std::vector<int> ids;
  for (int id = hwloc_bitmap_first(bitmap); id >= 0; id = hwloc_bitmap_next(bitmap, id)) ids.push_back(id);
  return ids;
}

Topology load_topology() {
  // The plug-ins look for GPUs and PCI devices, which takes longer than all the rest.
  setenv("HWLOC_PLUGINS_PATH", "", 0);
  hwloc_topology_t handle = nullptr;
  if (hwloc_topology_init(&handle) != 0) throw Failed("hwloc cannot start");
  Topology topology(handle, hwloc_topology_destroy);
  if (hwloc_topology_load(handle) != 0)
    throw Failed("hwloc cannot read this machine's topology; check the HWLOC_ variables in the environment");
  return topology;
}

std::vector<Cpu> cpus_of(hwloc_topology_t topology) {
  std::vector<Cpu> cpus;
  for (hwloc_obj_t thread = nullptr; (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread));) {
    const auto group = [&](hwloc_obj_type_t type, int otherwise) {
      hwloc_obj_t above = hwloc_get_ancestor_obj_by_type(topology, type, thread);
      return above ? static_cast<int>(above->logical_index) : otherwise;
    };
    const int id = static_cast<int>(thread->os_index);
    const int numa = std::max(hwloc_bitmap_first(thread->nodeset), 0);
    cpus.push_back({id, group(HWLOC_OBJ_CORE, id), group(HWLOC_OBJ_L3CACHE, numa), numa});
  }
  return cpus;
}

/// The topology knows nothing of what the launcher or taskset allowed.
std::vector<int> allowed_cpus(hwloc_topology_t topology) {
  const Bitmap set = new_bitmap();
  hwloc_const_cpuset_t all = hwloc_topology_get_topology_cpuset(topology);
  if (hwloc_get_cpubind(topology, set.get(), HWLOC_CPUBIND_THREAD) != 0) return members(all);
  hwloc_bitmap_and(set.get(), set.get(), all);
  return members(set.get());
}

/// All the allowed CPUs of the NUMA domain on which the rank finds itself. A rank alone on its node gets no
/// single core, because separate runs on one machine would all choose the same.
Seat present_domain(hwloc_topology_t topology, const std::vector<Cpu>& machine,
                    const std::vector<int>& allowed) {
  const auto is_allowed = [&](int id) { return std::binary_search(allowed.begin(), allowed.end(), id); };
  const Bitmap last = new_bitmap();
  hwloc_get_last_cpu_location(topology, last.get(), HWLOC_CPUBIND_THREAD);
  const int present = hwloc_bitmap_first(last.get());
  Seat seat = choose_seats(machine, {is_allowed(present) ? std::vector{present} : allowed}).front();
  seat.cpus.clear();
  for (const Cpu& cpu : machine) {
    if (cpu.numa == seat.numa && is_allowed(cpu.id)) seat.cpus.push_back(cpu.id);
  }
  return seat;
}

/// Memory follows: Linux puts a page in the domain of the CPU that first touches it, and uses another when
/// that one is full. A policy that the user has set with numactl stays.
bool bind(hwloc_topology_t topology, const Seat& seat) {
  const Bitmap set = new_bitmap();
  for (const int id : seat.cpus) hwloc_bitmap_set(set.get(), id);
  return hwloc_set_cpubind(topology, set.get(), HWLOC_CPUBIND_PROCESS) == 0 &&
         hwloc_topology_is_thissystem(topology) != 0;
}

bool pinning_is_wanted() {
  const char* choice = std::getenv("RINGFOLD_PIN");
  if (!choice || std::string_view(choice) == "yes") return true;
  if (std::string_view(choice) == "no") return false;
  throw Refused("RINGFOLD_PIN is '{}'; set it to yes or no", choice);
}

}  // namespace

job::Location take_seat(MpiTeam& team) {
  Topology topology(nullptr, hwloc_topology_destroy);
  bool pin = true;
  team.together([&] {
    pin = pinning_is_wanted();
    topology = load_topology();
  });
  const auto node = team.host();
  const auto allowed = allowed_cpus(topology.get());
  const auto machine = cpus_of(topology.get());
  const auto all_allowed = node->gather(allowed);
  const auto seats = node->from_root([&] { return choose_seats(machine, all_allowed); });

  Seat seat =
      node->size() > 1 && pin ? seats[node->rank()] : present_domain(topology.get(), machine, allowed);
  seat.host = team.Team::location().host;
  seat.pinned = pin && bind(topology.get(), seat);
  if (!seat.pinned && hwloc_topology_is_thissystem(topology.get()) != 0) seat.cpus = allowed;
  return seat;
}

}  // namespace ringfold::mpi
