#include "job/pass/row_blocks.hpp"

#include <algorithm>
#include <bit>

namespace ringfold::job {
namespace {

Index places_for(Index blocks) { return static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(blocks))); }

void add_to(BlockSum& earlier, const BlockSum& later) {
  earlier.label.content += later.label.content;
  if (earlier.label.status == results::RowStatus::good) earlier.label.status = later.label.status;
  if (earlier.label.status != results::RowStatus::good) earlier.sums = Sums();
  if (earlier.sums.size() > later.sums.size()) throw Failed("internal error: a good block has no sums");
  std::transform(earlier.sums.begin(), earlier.sums.end(), later.sums.begin(), earlier.sums.begin(),
                 std::plus<>());
}

}  // namespace

BlockSum empty_block(const RowBlocks& cut, Index row, Index block, Index detector, Index detectors) {
  const Index blocks = cut.blocks_in(row);
  return {.label = {row},
          .blocks = blocks,
          .detectors = detectors,
          .first = detector * places_for(blocks) + block};
}

std::optional<BlockSum> BlockAdder::add(BlockSum sum) {
  const Index row = sum.label.row;
  const Index places = places_for(sum.blocks);
  for (; sum.count < places * sum.detectors; sum.count *= 2) {
    const Index beside = sum.first ^ sum.count;
    if (beside % places >= sum.blocks || beside / places >= sum.detectors) continue;
    const auto found = waiting_.find({row, beside});
    if (found == waiting_.end() || found->second.count != sum.count) {
      const std::pair key(row, sum.first);
      waiting_.emplace(key, std::move(sum));
      return std::nullopt;
    }
    BlockSum other = std::move(waiting_.extract(found).mapped());
    if (other.first < sum.first) std::swap(other, sum);
    add_to(sum, other);
  }
  return sum;
}

std::vector<BlockSum> BlockAdder::take_rest() {
  std::vector<BlockSum> rest;
  rest.reserve(waiting_.size());
  for (auto& entry : waiting_) rest.push_back(std::move(entry.second));
  waiting_.clear();
  return rest;
}

}  // namespace ringfold::job
