// A mesh that is stored flat shows in its motors: one stands still while another sweeps a line.
#pragma once

#include "base/types.hpp"

namespace ringfold::io {

struct Mesh {
  Index points = 0;  ///< In a line.
  bool zigzag = false;
  std::size_t slow = 0;  ///< Among the motors.
  std::size_t fast = 0;
};

/// BLISS lists these among its positioners.
inline bool is_clock(std::string_view name) { return name == "elapsed_time" || name == "epoch"; }

using Positions = std::span<const double>;

/// Unless it must be `whole`, the mesh may end within a line, and a motor may lack its last position.
std::optional<Mesh> find_mesh(std::span<const Positions> motors, bool whole);

/// Whether the motor stands nearly still within each line of so many points, and moves between them.
bool steps_with_lines(Positions motor, Index points);

}  // namespace ringfold::io
