// From the analysis that a user asks for to the steps that each rank does, and to their place in the result.
#pragma once

#include "compute/steps/row_steps.hpp"
#include "io/results/description.hpp"
#include "io/results/result.hpp"
#include "ringfold/setup.hpp"

namespace ringfold::analysis {

/// What every rank needs to know.
struct Plan {
  RowLayout plain;  ///< Of a row before the steps.
  std::vector<std::pair<steps::Settings, steps::Pattern>> outputs;

  void fields(auto& visit) { visit(plain, outputs); }
};

/// One rank's steps on all outputs.
class Steps {
 public:
  explicit Steps(const Plan& plan);

  Index row_bytes() const { return layout_.row_bytes; }
  /// The front of `rows`, where as many plain rows go.
  std::span<std::byte> plain_part(std::span<std::byte> rows) const {
    return rows.first(rows.size() / row_bytes() * plain_bytes_);
  }
  /// Moves the plain rows apart to their places, and does the steps.
  void apply(std::span<std::byte> rows);

 private:
  Index plain_bytes_;
  RowLayout layout_;
  std::vector<steps::RowSteps> outputs_;
};

/// For the root. Each stage throws Refused for what cannot work.
class Planner {
 public:
  Planner() = default;
  /// `analyses` has one for each pattern. Reads the blanks, and adds to the identity. It needs no axes yet.
  Planner(const std::vector<Analysis>& analyses, results::Description& description);

  /// The blanks' files.
  const std::vector<std::string>& files() const { return files_; }

  /// Once the patterns have their axes: adds the steps' fields to the description.
  void lay_out(results::Description& description, Notices& notices);
  /// Last, with a correlation for each pattern, which is empty if unknown. It is stored in the result.
  Plan finish(results::Description& description, const std::vector<steps::Correlation>& correlations,
              Notices& notices) const;

 private:
  struct Blank {
    std::string title;
    std::vector<results::Axis> axes;
    steps::MeanRow mean;
  };
  static Blank read_blank(const std::string& path, const std::string& output);
  static void check_blank(const Blank& blank, const results::Pattern& pattern, bool needs_errors);

  std::vector<steps::Settings> settings_;
  std::vector<Blank> blanks_;  ///< One for each pattern; without a title where there is none.
  std::vector<std::string> files_;
  Plan plan_;
};

/// Where a result keeps it, from the entry of an output.
inline constexpr const char* correlation_path = "reduction/bin_correlation";

}  // namespace ringfold::analysis
