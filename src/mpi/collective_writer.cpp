// Writing through parallel HDF5.
#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/disk_full.hpp"
#include "io/results/row_set.hpp"
#include "io/results/stored_run.hpp"
#include "io/results/unfinished.hpp"
#include "mpi/mpi_team.hpp"
#include "mpi/session.hpp"

namespace ringfold::mpi {
namespace {

using namespace results;

/// Hints under which a collective write that fails does so on every rank, as HDF5 would otherwise hang.
MPI_Info io_hints() {
  static MPI_Info hints = [] {
    MPI_Info made = MPI_INFO_NULL;
    MPI_Info_create(&made);
    // Left to choose, ROMIO lets ranks write on their own, and then tells only the one that failed.
    MPI_Info_set(made, "romio_cb_write", "enable");
    return made;
  }();
  return hints;
}

std::string write_error_text(const std::string& path, const std::string& cause) {
  return fmt::format(
      "cannot write {}: {}; if the disk or the quota is full, make room, then run the same command with "
      "--resume",
      path, cause);
}

std::string path_being_closed;

void end_job(MPI_File*, int* code, ...) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(*code, text.data(), &length);
  std::ranges::replace(text, '\n', ' ');
  process().print_error(write_error_text(path_being_closed, text.data()));
  abort_with(ExitCode::failed);
}

/// After a write fails while HDF5 closes a file, its ranks may wait for each other in different calls. So the
/// first to hear of it ends the job. The rows are written by then.
void close_or_end_job(h5::Handle file, const std::string& path) {
  path_being_closed = path;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_File_create_errhandler(end_job, &handler);
  void* native = nullptr;
  if (H5Fget_vfd_handle(file, H5P_DEFAULT, &native) >= 0)
    MPI_File_set_errhandler(*static_cast<MPI_File*>(native), handler);
  MPI_Errhandler_free(&handler);
  if (H5Fclose(file.release()) < 0) throw Failed(write_error_text(path, h5::last_error()));
}

/// A dataset with one entry a row, and the entries that wait for the next round.
struct Pending {
  h5::Handle dataset;
  PixelType type;
  Index entry_bytes;
  Bytes entries{};

  void add(ByteView entry) { entries.insert(entries.end(), entry.begin(), entry.end()); }

  void keep_only(std::span<const Index> order) {
    Bytes kept(order.size() * entry_bytes);
    for (std::size_t index = 0; index < order.size(); ++index)
      std::memcpy(kept.data() + index * entry_bytes, entries.data() + order[index] * entry_bytes,
                  entry_bytes);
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

class ParallelWriter final : public CollectiveWriter {
 public:
  ParallelWriter(const Target& destination, const MpiTeam& team, MPI_Comm communicator)
      : target_(destination), skipped_(destination, team.rank(), team.size()) {
    const std::string path = target_.unfinished_path();
    const h5::Handle access = h5::own(H5Pcreate(H5P_FILE_ACCESS), "cannot open {}", path);
    h5::check(H5Pset_fapl_mpio(access, communicator, io_hints()), "cannot open {}", path);
    // Closing rewrites the superblock. Were that to fail on one rank alone, the others would wait for ever.
    h5::check(H5Pset_coll_metadata_write(access, true), "cannot open {}", path);
    transfer_ = h5::own(H5Pcreate(H5P_DATASET_XFER), "cannot open {}", path);
    h5::check(H5Pset_dxpl_mpio(transfer_, H5FD_MPIO_COLLECTIVE), "cannot open {}", path);
    file_ = h5::own(H5Fopen(path.c_str(), H5F_ACC_RDWR, access), "cannot open {} through MPI-IO", path);
    for (const Column& column : target_.columns)
      pending_.push_back({h5::open(file_, column.path), column.type, column.bytes()});
    pending_.push_back({h5::open(file_, checksum_path), PixelType::u64, 8});
    pending_.push_back({h5::open(file_, status_path), PixelType::u8, 1});
  }

  ~ParallelWriter() override {
    for (Pending& one : pending_) one.dataset.release();
    file_.release();
  }

  void write(std::span<const RowLabel> labels, ByteView bytes) override {
    for (Index index = 0; index < std::ssize(labels); ++index) {
      const RowLabel& label = labels[index];
      const ByteView row = bytes.subspan(index * target_.row_bytes, target_.row_bytes);
      if (label.status != RowStatus::good) {
        skipped_.write({&label, 1}, row);
        continue;
      }
      auto next = pending_.begin();
      for (const Column& column : target_.columns) (next++)->add(entry_of(column, label, row));
      const std::uint64_t checksum = row_checksum(target_, label, row);
      (next++)->add(std::as_bytes(std::span(&checksum, 1)));
      next->add(std::as_bytes(std::span(&label.status, 1)));
      rows_.push_back(label.row);
    }
  }

  void write_round() override { expect_none(try_round()); }

  void close() override {
    if (!file_.valid()) return;
    const std::string failure = try_round();
    pending_.clear();
    close_or_end_job(std::move(file_), target_.unfinished_path());
    expect_none(failure);
    skipped_.close();
  }

  std::vector<Range> verify() const override {
    UnfinishedResult result(target_, File::Mode::update);
    std::vector<Range> sound = result.sound_rows(written_);
    Index lost = 0;
    for (const Range range : written_) lost += range.size();
    for (const Range range : sound) lost -= range.size();
    if (lost > 0) expect_none(fmt::format("{} rows did not arrive, though MPI-IO reported no error", lost));
    with_space_advice([&] { result.commit(); });
    return sound;
  }

 private:
  /// HDF5 fills a selection in the order of the file.
  std::vector<Range> sort_pending() {
    if (std::adjacent_find(rows_.begin(), rows_.end(), std::greater_equal<>()) != rows_.end()) {
      std::vector<Index> order(rows_.size());
      std::iota(order.begin(), order.end(), 0);
      std::sort(order.begin(), order.end(), [&](Index a, Index b) { return rows_[a] < rows_[b]; });
      order.erase(
          std::unique(order.begin(), order.end(), [&](Index a, Index b) { return rows_[a] == rows_[b]; }),
          order.end());
      for (Pending& one : pending_) one.keep_only(order);
      std::sort(rows_.begin(), rows_.end());
      rows_.erase(std::unique(rows_.begin(), rows_.end()), rows_.end());
    }
    std::vector<Range> ranges;
    for (const Index row : rows_) append_row(ranges, row);
    return ranges;
  }

  /// Returns the first failure, having made every collective call all the same.
  std::string try_round() {
    const std::vector<Range> ranges = sort_pending();
    std::string failure;
    for (Pending& one : pending_) {
      std::string cause = one.write(ranges, transfer_);
      if (failure.empty()) failure = std::move(cause);
      one.entries.clear();
    }
    rows_.clear();
    written_.insert(written_.end(), ranges.begin(), ranges.end());
    return failure;
  }

  void expect_none(const std::string& failure) const {
    if (!failure.empty()) throw Failed(write_error_text(target_.unfinished_path(), failure));
  }

  Target target_;
  RowWriter skipped_;  ///< Bad frames take the way through subfiles, which lets a good row win over them.
  h5::Handle file_{};
  h5::Handle transfer_{};
  std::vector<Pending> pending_{};  ///< The columns, the checksums and the statuses, in the order of writing.
  std::vector<Index> rows_{};
  std::vector<Range> written_{};
};

}  // namespace

std::unique_ptr<CollectiveWriter> MpiTeam::open_collective_writer(const Target& target) {
  // Open MPI's own I/O layer loses write errors, so prefer ROMIO. These are read when a file is first opened.
  setenv("OMPI_MCA_io_romio321_priority", "100", 0);
  setenv("OMPI_MCA_io_romio341_priority", "100", 0);
  return std::make_unique<ParallelWriter>(target, *this, native());
}

}  // namespace ringfold::mpi
