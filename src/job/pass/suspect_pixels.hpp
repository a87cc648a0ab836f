#pragma once

#include "job/pass/inputs.hpp"

namespace ringfold::job {

/// How much a look at the frames may cost.
enum class Look : std::uint8_t { brief, thorough };

/// Reads a sample of the frames on the root, and says if values that look like flags, or many negative ones,
/// would reach the sums, or if hardly any pixel would. `mask` may be empty.
void note_suspect_pixels(io::Stack& stack, std::span<const std::uint8_t> mask,
                         const matrix::InvalidValues& invalid, Look look, const Observer& observer);

}  // namespace ringfold::job
