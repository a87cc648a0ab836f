#include "io/results/row_writer.hpp"

#include <algorithm>
#include <limits>

#include "base/limits.hpp"
#include "io/results/disk_full.hpp"
#include "io/results/folder.hpp"
#include "io/results/subfile.hpp"

namespace ringfold::results {
namespace {

/// While it merges, each rank has one subfile on the disk twice, so a subfile is a small part of a rank's
/// share. Subfiles that are kept are larger, since a reader opens them all.
Index slots_per_subfile(const Target& target, int ranks) {
  const bool kept = target.mode == WriteMode::virtual_dataset;
  const Index share = ceil_div(target.rows, Index{ranks} * (kept ? 2 : 8));
  const Index fewest = (Index{4} << 20) / target.row_bytes;
  const Index most = (Index{kept ? 16 : 1} << 30) / target.row_bytes;
  return std::max<Index>(1, std::min(std::clamp(share, fewest, most), target.rows));
}

/// Where the number of rows is not known, the subfiles start small, and each is twice the one before.
Index slots_without_end(const Target& target, Index files_made) {
  const Index first = std::clamp<Index>((Index{4} << 20) / target.row_bytes, 1, 1024);
  const Index most = std::clamp<Index>((Index{1} << 30) / target.row_bytes, 1, Index{1} << 18);
  return std::min(first << std::min<Index>(files_made, 18), most);
}

Bytes row_of_nan(const Target& target) {
  Bytes row(target.row_bytes);
  for (const Column& column : target.columns) {
    if (column.is_content()) continue;
    // Rows start at a multiple of 8, and so does each column.
    std::byte* first = row.data() + column.row_offset;
    const Index count = column.elements();
    if (column.type == PixelType::f32) {
      std::fill_n(reinterpret_cast<float*>(first), count, std::numeric_limits<float>::quiet_NaN());
    } else {
      std::fill_n(reinterpret_cast<double*>(first), count, std::numeric_limits<double>::quiet_NaN());
    }
  }
  return row;
}

}  // namespace

struct RowWriter::State {
  Target target;
  int rank;
  Index slots;
  Index files_made = 0;
  std::optional<Subfile> good{};
  /// Kept apart and merged last, so that a frame that failed on one rank never hides its success on another.
  std::optional<Subfile> skipped{};

  void append(std::span<const RowLabel> labels, ByteView rows) {
    const bool is_skipped = labels.front().status != RowStatus::good;
    std::optional<Subfile>& subfile = is_skipped ? skipped : good;
    while (!labels.empty()) {
      if (!subfile) {
        if (target.open_ended) slots = slots_without_end(target, files_made);
        subfile = Subfile::create(target, subfile_name(target, rank, files_made++, is_skipped), slots);
      }
      const Index count = std::min(std::ssize(labels), subfile->free_slots());
      subfile->append(labels.first(count), rows);
      labels = labels.subspan(count);
      rows = rows.subspan(count * target.row_bytes);
      if (subfile->free_slots() == 0) close(subfile);
    }
  }

  static void close(std::optional<Subfile>& subfile) {
    if (std::optional<Subfile> closing = std::exchange(subfile, std::nullopt)) closing->close();
  }
};

RowWriter::RowWriter(Target target, int rank, int ranks) {
  const Index slots = slots_per_subfile(target, ranks);
  if (target.open_ended) target.rows = limits::frames;
  state_ = std::make_unique<State>(State{std::move(target), rank, slots});
}
RowWriter::RowWriter(RowWriter&&) noexcept = default;
RowWriter& RowWriter::operator=(RowWriter&&) noexcept = default;
RowWriter::~RowWriter() = default;

void RowWriter::write(std::span<const RowLabel> labels, ByteView rows) {
  const Index row_bytes = state_->target.row_bytes;
  if (std::ssize(rows) < std::ssize(labels) * row_bytes)
    throw Failed("there are more labels than rows to write");
  with_space_advice([&] {
    while (!labels.empty()) {
      Index count = 0;
      while (count < std::ssize(labels) && labels[count].status == RowStatus::good) ++count;
      if (count > 0) {
        state_->append(labels.first(count), rows);
      } else {
        state_->append(labels.first(++count), row_of_nan(state_->target));
      }
      labels = labels.subspan(count);
      rows = rows.subspan(count * row_bytes);
    }
  });
}

void RowWriter::flush() {
  with_space_advice([&] {
    if (state_->good) state_->good->sync();
    if (state_->skipped) state_->skipped->sync();
  });
}

void RowWriter::close() {
  with_space_advice([&] {
    State::close(state_->good);
    State::close(state_->skipped);
  });
}

}  // namespace ringfold::results
