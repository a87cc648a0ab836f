#include "io/results/row_set.hpp"

#include "base/error.hpp"

namespace ringfold::results {

bool RowSet::add(Index row) {
  if (present_.at(row)) return false;
  present_[row] = true;
  ++count_;
  return true;
}

void RowSet::add(std::span<const Range> ranges) {
  for (const Range range : ranges) {
    for (Index row = range.begin; row < range.end; ++row) add(row);
  }
}

std::vector<Range> RowSet::missing() const {
  std::vector<Range> ranges;
  for (Index row = 0; row < std::ssize(present_); ++row) {
    if (!present_[row]) append_row(ranges, row);
  }
  return ranges;
}

void append_row(std::vector<Range>& ranges, Index row) {
  if (ranges.empty() || ranges.back().end != row) ranges.push_back({row, row});
  ++ranges.back().end;
}

std::string rows_text(std::span<const Range> ranges) {
  constexpr int most_shown = 20;
  std::string text;
  int shown = 0;
  Index more = 0;
  for (const Range range : ranges) {
    if (shown == most_shown) {
      more += range.size();
      continue;
    }
    text += fmt::format("{}{}", shown++ > 0 ? ", " : "", range.begin);
    if (range.size() > 1) text += fmt::format("-{}", range.end - 1);
  }
  return more > 0 ? fmt::format("{} and {} more", text, more) : text;
}

}  // namespace ringfold::results
