// Which CPUs each rank of a node runs on.
#pragma once

#include <string>
#include <vector>

#include "mpi/communicator.hpp"

namespace ringfold::mpi {

/// One hardware thread. `id` and `numa` are the system's numbers; the others only tell groups apart.
struct Cpu {
  int id = 0;
  int core = 0;
  int l3 = 0;
  int numa = 0;

  void fields(auto& visit) { visit(id, core, l3, numa); }
};

struct Seat {
  std::vector<int> cpus;
  int numa = 0;
  int l3 = 0;

  void fields(auto& visit) { visit(cpus, numa, l3); }
};

/// Gives each rank a core among the CPUs `allowed` to it, spread evenly over NUMA domains and then over L3
/// caches. Ranks share a core, a hardware thread each, only when they outnumber the cores.
std::vector<Seat> choose_seats(const std::vector<Cpu>& machine, const std::vector<std::vector<int>>& allowed);

struct Location {
  std::string host;
  Seat seat;
  bool pinned = false;  ///< False on a pretend topology, where the system refuses, and with RINGFOLD_PIN=no.

  void fields(auto& visit) { visit(host, seat, pinned); }
};

/// Pins the ranks and makes their memory local. Called by run_program.
void take_seats(const Communicator& ranks);

/// Where this rank runs.
const Location& location();

}  // namespace ringfold::mpi
