#include "io/results/rows_so_far.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include "base/failure.hpp"
#include "io/h5/read.hpp"
#include "io/results/folder.hpp"
#include "io/results/lock.hpp"

namespace ringfold::results {
namespace {

/// A job replaces, renames and removes its files at any moment, so a look at them may have to be repeated.
constexpr int most_looks = 5;

void pause_between_looks() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

/// Empty `values` stand for NaN.
void convert_values(ByteView values, PixelType from, std::span<std::byte> into, PixelType to) {
  const auto fill = [&]<class To>(To* out) {
    const std::size_t count = into.size() / sizeof(To);
    if (values.empty()) {
      std::fill_n(out, count, NAN);
    } else if (from == PixelType::f32) {
      std::copy_n(reinterpret_cast<const float*>(values.data()), count, out);
    } else {
      std::copy_n(reinterpret_cast<const double*>(values.data()), count, out);
    }
  };
  if (to == PixelType::f32) return fill(reinterpret_cast<float*>(into.data()));
  fill(reinterpret_cast<double*>(into.data()));
}

}  // namespace

std::unique_ptr<RowsSoFar> RowsSoFar::find(const std::string& output) {
  Target named;
  named.folder = folder_of(output);
  for (int look = 1;; ++look, pause_between_looks()) {
    named.run = unfinished_run(named.folder);
    if (named.run.empty() || (file_exists(output) && !read_lock(output).held)) return nullptr;
    std::unique_ptr<RowsSoFar> found;
    const auto failure = attempt([&] {
      const std::string path = named.unfinished_path();
      const File first(path);
      h5::Handle description = h5::open_file(path);
      std::optional<StoredRun> run = read_stored_run(path);
      if (!run || !File(path).status().same_file(first.status()))
        throw Refused("{} is not finished, and its record is damaged; run the job again with --resume",
                      output);
      run->target.folder = named.folder;
      found.reset(new RowsSoFar(output, std::move(*run), std::move(description)));
    });
    if (found) return found;
    if (failure && look == most_looks) failure->raise();
  }
}

RowsSoFar::RowsSoFar(std::string output, StoredRun run, h5::Handle description)
    : output_(std::move(output)), run_(std::move(run)), description_(std::move(description)) {
  find_places();
  for (const Place& place : places_) {
    statuses_.push_back(place.status);
    checksums_.push_back(place.checksum);
  }
  while (!statuses_.empty() && statuses_.back() == RowStatus::pending) statuses_.pop_back();
}

void RowsSoFar::find_places() {
  const Target& target = run_.target;
  stores_.clear();
  places_.assign(target.rows, {});
  // Subfiles first: the rows of one that a merge deletes meanwhile are then found in the result.
  for (const std::string& name : list_subfiles(target, false)) add_subfile(name);
  if (!run_.is_virtual() && attempt([&] { add_result(target.unfinished_path()); })) add_result(output_);
  for (const std::string& name : list_subfiles(target, true)) add_subfile(name);
}

void RowsSoFar::add_subfile(const std::string& name) {
  const std::optional<Subfile> subfile = Subfile::open(run_.target, name);
  if (!subfile) return;
  const std::vector<Record> records = subfile->records();
  for (Index slot = 0; slot < std::ssize(records); ++slot) {
    const Record& record = records[slot];
    if (record.flag == Record::success && places_[record.row].store < 0)
      places_[record.row] = {std::ssize(stores_), slot, record.checksum, record.label().status};
  }
  stores_.push_back({fmt::format("{}/{}", run_.target.folder, name), subfile->layout().column_offsets});
}

void RowsSoFar::add_result(const std::string& path) {
  const File file(path);
  const std::optional<StoredRun> run = read_stored_run(path);
  if (!run || run->is_virtual() || run->target.row_bytes != run_.target.row_bytes ||
      run->target.columns.size() != run_.target.columns.size() ||
      !File(path).status().same_file(file.status()))
    throw Refused("{} was replaced after it was opened; open it again", output_);
  const Target& target = run->target;
  std::vector<RowStatus> statuses(std::min(target.rows, run_.target.rows));
  std::vector<std::uint64_t> checksums(statuses.size());
  file.read(target.status_offset, std::as_writable_bytes(std::span(statuses)));
  file.read(target.checksum_offset, std::as_writable_bytes(std::span(checksums)));
  for (Index row = 0; row < std::ssize(statuses); ++row) {
    if (statuses[row] != RowStatus::pending && places_[row].store < 0)
      places_[row] = {std::ssize(stores_), row, checksums[row], statuses[row]};
  }
  stores_.push_back({path, {}});
  for (const Column& column : target.columns) stores_.back().offsets.push_back(column.file_offset);
}

Index RowsSoFar::read_block(Range rows, RowBlock& block) const {
  const Place& first = places_[rows.begin];
  if (first.store < 0) return 0;
  Index count = 1;
  while (count < std::min(rows.size(), block.capacity()) &&
         statuses_[rows.begin + count] == RowStatus::good &&
         places_[rows.begin + count].store == first.store &&
         places_[rows.begin + count].slot == first.slot + count)
    ++count;
  const Store& store = stores_[first.store];
  if (attempt([&] { block.read(File(store.path), store.offsets, {first.slot, first.slot + count}); }))
    return 0;
  Index sound = 0;
  while (sound < count &&
         block.checksum({rows.begin + sound, RowStatus::good}, sound) == checksums_[rows.begin + sound])
    ++sound;
  return sound;
}

void RowsSoFar::read(const Column& column, Range rows, PixelType type, std::span<std::byte> into) {
  const std::vector<Column>& columns = run_.target.columns;
  const auto is_it = [&](const Column& other) { return other.path == column.path; };
  const auto number = std::find_if(columns.begin(), columns.end(), is_it) - columns.begin();
  const Index row_bytes = column.elements() * size_of(type);
  RowBlock block(run_.target, rows.size());
  for (Index row = rows.begin, count = 0; row < rows.end; row += count) {
    const bool is_good = statuses_[row] == RowStatus::good;
    count = is_good ? read_block({row, rows.end}, block) : 1;
    for (int look = 1; count == 0; ++look) {
      if (look == most_looks) {
        throw Refused("row {} of {} is damaged, or was made again after the run was opened; open it again",
                      row, output_);
      }
      if (look > 1) pause_between_looks();
      attempt([&] { find_places(); });
      count = read_block({row, rows.end}, block);
    }
    convert_values(is_good ? block.bytes(number, {0, count}) : ByteView(), column.type,
                   into.subspan((row - rows.begin) * row_bytes, count * row_bytes), type);
  }
}

}  // namespace ringfold::results
