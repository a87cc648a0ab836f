// Puts a detector behind an experiment: square, at right angles to the beam, with the beam near its middle.
#pragma once

#include "job/simulate/scene.hpp"

namespace ringfold::simulate {

Scene film(const Experiment& experiment);

}  // namespace ringfold::simulate
