// The steps of recovery and of the merge that any rank can take.
#include "io/results/disk_full.hpp"
#include "io/results/output.hpp"
#include "io/results/row_set.hpp"
#include "io/results/unfinished.hpp"

namespace ringfold::results {
namespace {

void append_rows(std::vector<Range>& ranges, std::span<const Record> records) {
  for (const Record& record : records) append_row(ranges, record.row);
}

/// Afterwards the flags alone tell which rows count, which is all that a virtual dataset is built from.
std::vector<Range> check_subfile(const Subfile& subfile, const Heartbeat& heartbeat) {
  std::vector<Range> rows;
  subfile.clear_flags(subfile.visit_sound_rows([&](std::span<const Record> records, const RowBlock&, Index) {
    append_rows(rows, records);
    heartbeat();
  }));
  return rows;
}

std::vector<Range> copy_to_result(const Target& target, const Subfile& subfile, const Heartbeat& heartbeat) {
  UnfinishedResult result(target, File::Mode::update);
  std::vector<Range> rows;
  subfile.clear_flags(subfile.visit_sound_rows(
      [&](std::span<const Record> records, const RowBlock& block, Index first_index) {
        result.store(records, block, first_index);
        append_rows(rows, records);
        heartbeat();
      }));
  result.commit();
  return rows;
}

}  // namespace

std::vector<Range> check_part(const Target& target, const Part& part, const Heartbeat& heartbeat) {
  if (part.subfile.empty()) return UnfinishedResult(target, File::Mode::read).sound_rows({&part.rows, 1});
  const std::optional<Subfile> subfile = Subfile::open(target, part.subfile);
  return subfile ? check_subfile(*subfile, heartbeat) : std::vector<Range>{};
}

std::vector<Range> merge_subfile(const Target& target, const std::string& name, const Heartbeat& heartbeat) {
  return with_space_advice([&]() -> std::vector<Range> {
    std::optional<Subfile> subfile = Subfile::open(target, name);
    if (!subfile) return {};
    if (target.mode == WriteMode::virtual_dataset) {
      std::vector<Range> rows = check_subfile(*subfile, heartbeat);
      subfile->sync();
      return rows;
    }
    std::vector<Range> rows = copy_to_result(target, *subfile, heartbeat);
    subfile.reset();  // NFS keeps a file that is deleted while it is open.
    if (!target.is_small()) remove_file(target.folder + "/" + name);
    return rows;
  });
}

}  // namespace ringfold::results
