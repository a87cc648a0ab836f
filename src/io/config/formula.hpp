// Arithmetic as numexpr reads it, which is how pyFAI's goniometer files state a geometry.
#pragma once

#include <memory>

#include "base/types.hpp"

namespace ringfold::config {

class Formula {
 public:
  /// Throws Refused, with a message that starts with `what`, for a formula that is wrong or uses other names.
  Formula(const std::string& text, const std::vector<std::string>& names, const std::string& what);
  Formula(Formula&&) noexcept;
  Formula& operator=(Formula&&) noexcept;
  ~Formula();

  /// For one value of each name. The result is the same on every CPU, and need not be finite.
  double operator()(std::span<const double> values);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ringfold::config
