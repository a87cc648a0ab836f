// What `analyze` and `tomo` share: a result that is made from a finished one, in the same pass as any other.
#pragma once

#include "job/analysis/plan.hpp"
#include "job/pass/resumable.hpp"

namespace ringfold::analysis {

struct Derivation {
  std::string input;
  Analysis analysis;  ///< For each of the input's outputs.
  Output output;
  std::string command;  ///< Recorded in the result.
};

/// Collective. Opens each output of the input on every rank, and refuses a damaged input, or a destination
/// that cannot be used.
std::vector<results::Result> open_input(job::Team& team, const Derivation& job, const Observer& observer);

/// Describes a copy of the input, with those of its patterns' columns that are named.
results::Description describe_copy(const Derivation& job, std::span<const results::Result> input,
                                   const std::vector<std::string>& columns);

/// Fills the plain rows of these numbers, which are laid out as the description was before the steps.
using FillRows =
    std::function<void(std::span<const Index> numbers, const RowLayout& layout, std::span<std::byte> rows)>;

struct DerivedRows {
  // Only the root's count.
  results::Description description;
  std::vector<steps::Correlation> correlations;  ///< Empty where none is known.
  std::vector<results::RowStatus> statuses;      ///< Empty where all rows are good.

  /// Collective, and only if there are rows to make.
  job::Preparation prepare = [](const results::Target&, const Observer&) {};
  FillRows fill;
};

/// Collective. Does the job's steps on the rows, and writes the result.
void write_derived(job::Team& team, const Derivation& job, DerivedRows& rows, const Observer& observer,
                   job::Report& report);

}  // namespace ringfold::analysis
