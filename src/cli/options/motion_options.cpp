#include "cli/options/motion_options.hpp"

namespace ringfold::cli {

Options motion_options(Motion& motion) {
  return {
      {"energy", "FILE::NAME",
       "Each frame's energy, in keV unless it has units; ::NAME alone is looked for in each input.",
       store(motion.energy), Option::path},
      {"exact-energy", "",
       "Build a matrix for each energy. That is slow, but exact for sharp or spotty rings too.",
       store(motion.exact_energy)},
      {"goniometer", "FILE",
       "pyFAI's goniometer JSON, in place of --poni. With --sum-frames all, it gives MultiGeometry's "
       "pattern.",
       store(motion.goniometer), Option::path},
      {"position", "FILE::NAME",
       "Each frame's position of a motor of the goniometer. Give one for each, in order.",
       store(motion.positions), Option::path | Option::repeatable},
  };
}

void override_motion(const Motion& flags, bool has_poni_flag, Motion& motion) {
  if (has_poni_flag && !flags.goniometer.empty())
    throw Refused("--poni and --goniometer both give the geometry; drop one of them");
  if (!flags.energy.empty()) motion.energy = flags.energy;
  if (flags.exact_energy) motion.exact_energy = true;
  if (!flags.positions.empty()) motion.positions = flags.positions;
  if (!flags.goniometer.empty()) motion.goniometer = flags.goniometer;
}

}  // namespace ringfold::cli
