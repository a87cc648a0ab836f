#include "io/results/row_block.hpp"

#include <algorithm>

#include "base/checksum.hpp"

namespace ringfold::results {
namespace {

constexpr Index block_bytes = Index{256} << 10;

std::uint64_t seed_of(RowLabel label) {
  return static_cast<std::uint64_t>(label.row) << 8U | static_cast<std::uint64_t>(label.status);
}

}  // namespace

std::uint64_t row_checksum(const Target& target, RowLabel label, ByteView row) {
  std::uint64_t sum = seed_of(label);
  for (const Column& column : target.columns) sum = checksum(entry_of(column, label, row), sum);
  return sum;
}

RowBlock::RowBlock(const Target& target, Index most_rows)
    : capacity_(std::max<Index>(1, std::min(most_rows, block_bytes / target.row_bytes))) {
  for (const Column& column : target.columns) {
    widths_.push_back(column.bytes());
    columns_.emplace_back(capacity_ * column.bytes());
  }
}

void RowBlock::read(const File& file, std::span<const Index> offsets, Range rows) {
  for (std::size_t column = 0; column < columns_.size(); ++column)
    file.read(offsets[column] + rows.begin * widths_[column],
              std::span(columns_[column]).first(rows.size() * widths_[column]));
}

std::uint64_t RowBlock::checksum(RowLabel label, Index index) const {
  std::uint64_t sum = seed_of(label);
  for (std::size_t column = 0; column < columns_.size(); ++column)
    sum = ringfold::checksum(bytes(column, {index, index + 1}), sum);
  return sum;
}

ByteView RowBlock::bytes(std::size_t column, Range indices) const {
  return ByteView(columns_[column])
      .subspan(indices.begin * widths_[column], indices.size() * widths_[column]);
}

}  // namespace ringfold::results
