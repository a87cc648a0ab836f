// The frames of a stack, or the rows of a result, that the user chose.
#pragma once

#include "base/types.hpp"

namespace ringfold::io {

/// "A:B:S" or one index, or several of these with commas between them. `what` starts a refusal.
std::vector<Slice> parse_slices(const std::string& text, const std::string& what);
std::string slices_text(std::span<const Slice> slices);
/// A count, or 0 for "all".
Index parse_frames_per_row(const std::string& text, const std::string& what);

/// Chosen frames have a position, which counts them in the order of the choice.
class Selection {
 public:
  /// Frames first, first + step, ...; the step may be negative.
  struct Run {
    Index first = 0;
    Index step = 1;
    Index count = 0;

    void fields(auto& visit) { visit(first, step, count); }
  };

  Selection() = default;
  /// No slices choose all. Refuses a slice that chooses nothing, and a frame that is chosen twice.
  Selection(std::span<const Slice> slices, Index frames);

  Index size() const { return size_; }
  const std::vector<Run>& runs() const { return runs_; }
  Index operator[](Index position) const;
  /// Of a frame that is chosen.
  Index position_of(Index frame) const;
  bool has_any(Range frames) const;
  /// Whether it is every one of so many frames, in their own order.
  bool is_all_of(Index frames) const;

  Selection first(Index count) const;
  std::vector<Index> list() const;

  void fields(auto& visit) { visit(runs_, size_); }

 private:
  std::vector<Run> runs_;
  Index size_ = 0;
};

}  // namespace ringfold::io
