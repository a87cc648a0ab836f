// Which CPUs each rank of a node runs on.
#pragma once

#include "mpi/mpi_team.hpp"

namespace ringfold::mpi {

/// One hardware thread. `id` and `numa` are the system's numbers; the others only tell groups apart.
struct Cpu {
  int id = 0;
  int core = 0;
  int l3 = 0;
  int numa = 0;

  void fields(auto& visit) { visit(id, core, l3, numa); }
};

using Seat = job::Location;

/// Gives each rank a core among the CPUs `allowed` to it, spread evenly over NUMA domains and then over L3
/// caches. Ranks share a core, a hardware thread each, only when they outnumber the cores.
std::vector<Seat> choose_seats(const std::vector<Cpu>& machine, const std::vector<std::vector<int>>& allowed);

/// Collective. Pins the ranks and makes their memory local. A rank stays unpinned on a pretend topology,
/// where the system refuses, and with RINGFOLD_PIN=no.
job::Location take_seat(MpiTeam& team);

}  // namespace ringfold::mpi
