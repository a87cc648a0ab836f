#include "io/results/stored_run.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/identity.hpp"

namespace ringfold::results {
namespace {

constexpr const char* group_path = "/entry/ringfold";

Column read_column(hid_t file, const std::string& path, Index rows) {
  const h5::Handle dataset = h5::open(file, path);
  const h5::Handle type = h5::own(H5Dget_type(dataset), "cannot read {}", path);
  const std::vector<Index> shape = h5::shape_of(dataset);
  if (shape.empty() || shape[0] != rows || H5Tget_class(type) != H5T_FLOAT)
    throw CorruptData("{} is damaged", path);
  Column column{
      path, H5Tget_size(type) == 4 ? PixelType::f32 : PixelType::f64, {shape.begin() + 1, shape.end()}};
  if (limits::product(column.shape, limits::bins, "bins") == 0) throw CorruptData("{} is empty", path);
  return column;
}

void read_record(hid_t group, StoredRun& run) {
  if (!h5::number_attribute(group, "content_version")) return;
  run.target.columns.push_back({content_path, PixelType::u64, {}});
  run.target.open_ended = h5::number_attribute(group, "open_ended").has_value();
  const double frames = h5::number_attribute(group, "frames").value_or(0);
  const std::vector<Index> shape{run.target.rows};
  if (!(frames >= 1 && frames <= limits::frames) || h5::shape_of(h5::open(group, content_path)) != shape ||
      h5::shape_of(h5::open(group, stamp_path)) != shape)
    throw CorruptData("the run is damaged");
  run.frames = static_cast<Index>(frames);
  run.rules = h5::string_attribute(group, "rules").value_or("");
  run.beside = h5::string_attribute(group, "beside").value_or("");
}

void write_record(hid_t group, const StoredRun& run, std::span<const std::uint64_t> stamps) {
  h5::set_integer(group, "content_version", content_version);
  if (run.target.open_ended) h5::set_integer(group, "open_ended", 1);
  h5::set_integer(group, "frames", run.frames);
  h5::set_string(group, "rules", run.rules);
  h5::set_string(group, "beside", run.beside);
  const std::vector<Index> shape{run.target.rows};
  h5::write_array(group, stamp_path, PixelType::u64, shape, std::as_bytes(stamps));
  if (run.is_virtual()) {
    h5::VirtualDataset(PixelType::u64, shape, 0).create(group, content_path);
  } else {
    h5::reserve(group, content_path, PixelType::u64, shape);
  }
}

StoredRun read_run(hid_t file) {
  const h5::Handle group = h5::open(file, group_path);
  StoredRun run;
  Target& target = run.target;
  target.run = h5::string_attribute(group, "run").value_or("");
  if (h5::string_attribute(group, "storage") == "virtual") target.mode = WriteMode::virtual_dataset;
  const std::vector<Index> rows = h5::shape_of(h5::open(file, status_path));
  if (rows.size() != 1) throw CorruptData("the status is damaged");
  target.rows = limits::check(rows[0], limits::frames, "rows");
  for (const std::string& path : h5::read_strings(h5::open(group, "columns"))) {
    Column& column = target.columns.emplace_back(read_column(file, path, target.rows));
    column.row_offset = target.row_bytes;
    target.row_bytes += ceil_div(column.bytes(), 8) * 8;
  }
  if (target.columns.empty()) throw CorruptData("the run is damaged");
  run.identity = read_identity(group);
  const double arithmetic = h5::number_attribute(group, "arithmetic_version").value_or(1);
  if (!(arithmetic >= 1 && arithmetic < 1e9)) throw CorruptData("the run is damaged");
  run.arithmetic_version = static_cast<Index>(arithmetic);
  read_record(group, run);
  find_offsets(file, target);
  return run;
}

}  // namespace

void write_stored_run(hid_t entry, const StoredRun& run, std::span<const std::uint64_t> stamps) {
  const h5::Handle group = h5::create_group(entry, group_path, "NXcollection");
  h5::set_integer(group, "format_version", format_version);
  h5::set_integer(group, "arithmetic_version", run.arithmetic_version);
  h5::set_string(group, "run", run.target.run);
  h5::set_string(group, "storage", run.is_virtual() ? "virtual" : "contiguous");
  std::vector<std::string> paths;
  paths.reserve(run.target.columns.size());
  for (const Column& column : run.target.columns) {
    if (!column.is_content()) paths.push_back(column.path);
  }
  h5::write_strings(group, "columns", paths);
  write_identity(group, run.identity);
  if (!run.is_virtual()) h5::reserve(group, checksum_path, PixelType::u64, std::array{run.target.rows});
  if (run.target.has_content()) write_record(group, run, stamps);
}

void find_offsets(hid_t file, Target& target) {
  if (target.mode == WriteMode::virtual_dataset) return;
  // A finished result may have been repacked since, and then has no offsets; it does not need any.
  auto offset = [&](const std::string& path) {
    return static_cast<Index>(H5Dget_offset(h5::open(file, path)));
  };
  for (Column& column : target.columns) column.file_offset = offset(column.path);
  target.status_offset = offset(status_path);
  target.checksum_offset = offset(checksum_path);
}

void check_format_version(hid_t file) {
  const h5::Handle group = h5::try_open(file, group_path);
  const double version = group.valid() ? h5::number_attribute(group, "format_version").value_or(0) : 0;
  if (group.valid() && (h5::number_attribute(group, "identity_version") > identity_version ||
                        h5::number_attribute(group, "content_version") > content_version))
    throw Refused("{} was written by a newer ringfold; use that one", h5::file_of(file));
  if (version > format_version)
    throw Refused("{} has format version {:g}, and this ringfold reads up to {}; use a newer ringfold",
                  h5::file_of(file), version, format_version);
}

std::optional<StoredRun> read_stored_run(const std::string& path) {
  // A file that the system cannot read must not pass for a damaged one, which may be replaced.
  File(path).close();
  auto expect_damage = [&](const Error& error) {
    for (const int code : {EIO, ESTALE, ETIMEDOUT}) {
      if (std::string_view(error.what()).find(std::generic_category().message(code)) !=
          std::string_view::npos) {
        throw IoError(code, "cannot read " + path);
      }
    }
    return std::nullopt;
  };
  h5::Handle file;
  try {
    file = h5::open_file(path);
  } catch (const Error& error) {
    return expect_damage(error);
  }
  check_format_version(file);
  try {
    return read_run(file);
  } catch (const Error& error) {
    return expect_damage(error);
  }
}

std::vector<RowStatus> read_statuses(hid_t file) {
  const h5::Handle dataset = h5::open(file, status_path);
  const std::vector<Index> shape = h5::shape_of(dataset);
  std::vector<RowStatus> statuses(limits::product(shape, limits::frames, h5::file_of(file) + ": rows"));
  h5::read_box(dataset, std::array<Index, 1>{}, shape, PixelType::u8,
               std::as_writable_bytes(std::span(statuses)));
  return statuses;
}

std::vector<std::uint64_t> read_hashes(hid_t file, const std::string& path, Index rows) {
  std::vector<std::uint64_t> hashes(rows);
  h5::read_box(h5::open(file, path), std::array<Index, 1>{}, std::array{rows}, PixelType::u64,
               std::as_writable_bytes(std::span(hashes)));
  return hashes;
}

StatusCounts count_statuses(const std::string& result) {
  const std::vector<RowStatus> statuses = read_statuses(h5::open_file(result));
  const Index good = std::count(statuses.begin(), statuses.end(), RowStatus::good);
  const Index pending = std::count(statuses.begin(), statuses.end(), RowStatus::pending);
  return {good, std::ssize(statuses) - good - pending, pending};
}

}  // namespace ringfold::results
