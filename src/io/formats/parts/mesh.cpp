#include "io/formats/parts/mesh.hpp"

#include <algorithm>
#include <cmath>

namespace ringfold::io {
namespace {

Positions known_part(Positions motor) {
  return !motor.empty() && std::isnan(motor.back()) ? motor.first(motor.size() - 1) : motor;
}

/// The length of the lines of a mesh whose slow motor this is; 0 if it is none.
Index line_length(Positions slow) {
  const auto move = [&](Index i) { return std::abs(slow[i] - slow[i - 1]); };
  double longest = 0;
  for (Index i = 1; i < std::ssize(slow); ++i) longest = std::max(longest, move(i));
  Index length = 1;
  while (length < std::ssize(slow) && !(move(length) > longest / 2)) ++length;
  if (length < 2 || length >= std::ssize(slow)) return 0;
  for (Index i = 1; i < std::ssize(slow); ++i) {
    const bool fits =
        i % length == 0 ? move(i) > longest / 2 : std::abs(slow[i] - slow[i - i % length]) < longest / 4;
    if (!fits) return 0;
  }
  return length;
}

/// Every line visits the first line's places, to within half a step.
bool repeats_lines(Positions fast, Index length, bool zigzag) {
  if (std::ssize(fast) <= length) return false;
  const double step = (fast[length - 1] - fast[0]) / static_cast<double>(length - 1);
  for (Index i = 0; i < std::ssize(fast); ++i) {
    const Index place = zigzag && i / length % 2 == 1 ? length - 1 - i % length : i % length;
    if (!(std::abs(fast[i] - fast[place]) < std::abs(step) / 2)) return false;
  }
  return true;
}

}  // namespace

std::optional<Mesh> find_mesh(std::span<const Positions> motors, bool whole) {
  const auto positions = [&](std::size_t motor) { return whole ? motors[motor] : known_part(motors[motor]); };
  for (std::size_t slow = 0; slow < motors.size(); ++slow) {
    const Index length = line_length(positions(slow));
    if (length == 0 || (whole && std::ssize(motors[slow]) % length != 0)) continue;
    for (std::size_t fast = 0; fast < motors.size(); ++fast) {
      for (const bool zigzag : {false, true}) {
        if (fast != slow && repeats_lines(positions(fast), length, zigzag))
          return Mesh{length, zigzag, slow, fast};
      }
    }
  }
  return std::nullopt;
}

bool steps_with_lines(Positions motor, Index points) {
  motor = known_part(motor);
  if (std::ssize(motor) <= points) return false;
  double widest = 0;
  double least_step = HUGE_VAL;
  for (Index i = 1; i < std::ssize(motor); ++i) {
    if (std::isnan(motor[i] - motor[0])) return false;
    if (i % points == 0) least_step = std::min(least_step, std::abs(motor[i] - motor[i - points]));
    widest = std::max(widest, std::abs(motor[i] - motor[i - i % points]));
  }
  return widest < least_step / 2;
}

}  // namespace ringfold::io
