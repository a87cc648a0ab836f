// From frames in memory to patterns, with the same bits as the `integrate` command gives.
//
//   const ringfold::Integrator integrator(setup, {2167, 2070});
//   const auto patterns = integrator.integrate(std::as_bytes(std::span(pixels)), ringfold::PixelType::u32);
//   const std::vector<float>& intensity = patterns[0].intensity;
#pragma once

#include <memory>
#include <span>

#include "ringfold/result.hpp"
#include "ringfold/setup.hpp"

namespace ringfold {

/// Copies share the matrices, and any number of threads may use them at once.
class RINGFOLD_API Integrator {
 public:
  /// Builds the matrices for one detector. Remarks about the setup are added to `notices`.
  Integrator(const Setup& setup, FrameShape shape, Notices* notices = nullptr);

  /// `frames` holds whole frames end to end, row by row. The result has an entry for each output.
  std::vector<Patterns> integrate(std::span<const std::byte> frames, PixelType type) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace ringfold
