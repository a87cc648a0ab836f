#include "mpi/collective_writer.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/disk_full.hpp"
#include "io/results/row_set.hpp"
#include "io/results/stored_run.hpp"
#include "io/results/unfinished.hpp"

namespace ringfold::results {
namespace {

/// A dataset with one entry a row, and the entries that wait for the next round.
struct Pending {
  h5::Handle dataset;
  PixelType type;
  Index entry_bytes;
  Bytes entries{};

  void add(ByteView entry) { entries.insert(entries.end(), entry.begin(), entry.end()); }

  void keep_only(std::span<const Index> order) {
    Bytes kept(order.size() * entry_bytes);
    for (std::size_t index = 0; index < order.size(); ++index) {
      std::memcpy(kept.data() + index * entry_bytes, entries.data() + order[index] * entry_bytes,
                  entry_bytes);
    }
    entries = std::move(kept);
  }

  /// Returns why it failed, or nothing.
  std::string write(std::span<const Range> rows, hid_t transfer) const {
    const std::vector<Index> shape = h5::shape_of(dataset);
    const h5::Handle in_file = h5::make_space(shape);
    H5Sselect_none(in_file);
    std::vector<Index> memory_shape = shape;
    memory_shape[0] = 0;
    for (const Range range : rows) {
      h5::select(in_file, h5::rows_of(shape, range), H5S_SELECT_OR);
      memory_shape[0] += range.size();
    }
    const h5::Handle in_memory = rows.empty() ? h5::Handle() : h5::make_space(memory_shape);
    const herr_t status = H5Dwrite(dataset, h5::type_of(type), rows.empty() ? in_file : in_memory, in_file,
                                   transfer, entries.data());
    return status < 0 ? h5::last_error() : "";
  }
};

}  // namespace

struct CollectiveWriter::State {
  Target target;
  RowWriter skipped;  ///< Bad frames take the way through subfiles, which lets a good row win over them.
  h5::Handle file{};
  h5::Handle transfer{};
  std::vector<Pending> pending{};  ///< The columns, the checksums and the statuses, in the order of writing.
  std::vector<Index> rows{};
  std::vector<Range> written{};

  /// HDF5 fills a selection in the order of the file.
  std::vector<Range> sort_pending() {
    if (std::adjacent_find(rows.begin(), rows.end(), std::greater_equal<>()) != rows.end()) {
      std::vector<Index> order(rows.size());
      std::iota(order.begin(), order.end(), 0);
      std::sort(order.begin(), order.end(), [&](Index a, Index b) { return rows[a] < rows[b]; });
      order.erase(
          std::unique(order.begin(), order.end(), [&](Index a, Index b) { return rows[a] == rows[b]; }),
          order.end());
      for (Pending& one : pending) one.keep_only(order);
      std::sort(rows.begin(), rows.end());
      rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    }
    std::vector<Range> ranges;
    for (const Index row : rows) append_row(ranges, row);
    return ranges;
  }

  /// Returns the first failure, having made every collective call all the same.
  std::string write_round() {
    const std::vector<Range> ranges = sort_pending();
    std::string failure;
    for (Pending& one : pending) {
      std::string cause = one.write(ranges, transfer);
      if (failure.empty()) failure = std::move(cause);
      one.entries.clear();
    }
    rows.clear();
    written.insert(written.end(), ranges.begin(), ranges.end());
    return failure;
  }

  void expect_none(const std::string& failure) const {
    if (failure.empty()) return;
    throw Failed(
        "cannot write {}: {}; if the disk or the quota is full, make room, then run the same command with "
        "--resume",
        target.unfinished_path(), failure);
  }
};

CollectiveWriter::CollectiveWriter(Target target, MPI_Comm communicator, MPI_Info hints, int rank, int ranks)
    : state_(std::make_unique<State>(State{target, RowWriter(std::move(target), rank, ranks)})) {
  State& state = *state_;
  const std::string path = state.target.unfinished_path();
  const h5::Handle access = h5::own(H5Pcreate(H5P_FILE_ACCESS), "cannot open {}", path);
  h5::check(H5Pset_fapl_mpio(access, communicator, hints), "cannot open {}", path);
  // Closing rewrites the superblock. Were that to fail on one rank alone, the others would wait for ever.
  h5::check(H5Pset_coll_metadata_write(access, true), "cannot open {}", path);
  state.transfer = h5::own(H5Pcreate(H5P_DATASET_XFER), "cannot open {}", path);
  h5::check(H5Pset_dxpl_mpio(state.transfer, H5FD_MPIO_COLLECTIVE), "cannot open {}", path);
  state.file = h5::own(H5Fopen(path.c_str(), H5F_ACC_RDWR, access), "cannot open {} through MPI-IO", path);
  for (const Column& column : state.target.columns) {
    state.pending.push_back({h5::open(state.file, column.path), column.type, column.bytes()});
  }
  state.pending.push_back({h5::open(state.file, checksum_path), PixelType::u64, 8});
  state.pending.push_back({h5::open(state.file, status_path), PixelType::u8, 1});
}

CollectiveWriter::~CollectiveWriter() {
  for (Pending& one : state_->pending) one.dataset.release();
  state_->file.release();
}

void CollectiveWriter::write(std::span<const RowLabel> labels, ByteView rows) {
  State& state = *state_;
  const Target& target = state.target;
  for (Index index = 0; index < std::ssize(labels); ++index) {
    const RowLabel& label = labels[index];
    const ByteView row = rows.subspan(index * target.row_bytes, target.row_bytes);
    if (label.status != RowStatus::good) {
      state.skipped.write({&label, 1}, row);
      continue;
    }
    auto next = state.pending.begin();
    for (const Column& column : target.columns) (next++)->add(row.subspan(column.row_offset, column.bytes()));
    const std::uint64_t checksum = row_checksum(target, label, row);
    (next++)->add(std::as_bytes(std::span(&checksum, 1)));
    next->add(std::as_bytes(std::span(&label.status, 1)));
    state.rows.push_back(label.row);
  }
}

Index CollectiveWriter::buffered_bytes() const { return std::ssize(state_->rows) * state_->target.row_bytes; }

void CollectiveWriter::write_round() { state_->expect_none(state_->write_round()); }

void CollectiveWriter::close() {
  State& state = *state_;
  if (!state.file.valid()) return;
  std::string failure = state.write_round();
  state.pending.clear();
  if (H5Fclose(state.file.release()) < 0 && failure.empty()) failure = h5::last_error();
  state.expect_none(failure);
  state.skipped.close();
}

std::vector<Range> CollectiveWriter::verify() const {
  UnfinishedResult result(state_->target, File::Mode::update);
  std::vector<Range> sound = result.sound_rows(state_->written);
  Index lost = 0;
  for (const Range range : state_->written) lost += range.size();
  for (const Range range : sound) lost -= range.size();
  if (lost > 0)
    state_->expect_none(fmt::format("{} rows did not arrive, though MPI-IO reported no error", lost));
  with_space_advice([&] { result.commit(); });
  return sound;
}

}  // namespace ringfold::results
