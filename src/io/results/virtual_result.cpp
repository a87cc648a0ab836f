#include "io/results/virtual_result.hpp"

#include <cmath>

#include "io/h5/write.hpp"
#include "io/results/nexus.hpp"
#include "io/results/row_set.hpp"
#include "io/results/subfile.hpp"

namespace ringfold::results {
namespace {

/// Rows that are consecutive both in a subfile and in the result.
struct Stretch {
  std::string file;
  Index file_slots = 0;
  Range slots;
  Range rows;
};

std::vector<Stretch> find_stretches(const Target& target, const std::vector<std::string>& names) {
  RowSet taken(target.rows);
  std::vector<Stretch> stretches;
  for (const std::string& name : names) {
    const std::optional<Subfile> subfile = Subfile::open(target, name);
    if (!subfile) continue;
    const std::vector<Record> records = subfile->records();
    const std::size_t earlier = stretches.size();
    for (Index slot = 0; slot < std::ssize(records); ++slot) {
      const Index row = records[slot].row;
      if (records[slot].flag != Record::success || !taken.add(row)) continue;
      if (stretches.size() == earlier || stretches.back().slots.end != slot ||
          stretches.back().rows.end != row) {
        stretches.push_back({fmt::format("{}/{}", file_name_of(target.folder), name),
                             subfile->slots(),
                             {slot, slot},
                             {row, row}});
      }
      ++stretches.back().slots.end;
      ++stretches.back().rows.end;
    }
  }
  return stretches;
}

void map_column(hid_t file, const Target& target, std::size_t index, std::span<const Stretch> stretches) {
  const Column& column = target.columns[index];
  const std::vector<Index> shape = column.shape_with(target.rows);
  h5::VirtualDataset view(column.type, shape, std::nan(""));
  for (const Stretch& stretch : stretches) {
    view.map(h5::rows_of(shape, stretch.rows),
             {stretch.file, subfile_column_path(index), column.shape_with(stretch.file_slots)},
             h5::rows_of(shape, stretch.slots));
  }
  h5::unlink(file, column.path);
  label_column(view.create(file, column.path), column.path);
}

/// The status is mapped too, so that the rows of a subfile that is lost later read as pending.
void map_status(hid_t file, const Target& target, std::span<const Stretch> stretches) {
  h5::VirtualDataset view(PixelType::u8, {target.rows}, static_cast<double>(RowStatus::pending));
  for (const Stretch& stretch : stretches) {
    view.map({{stretch.rows.begin}, {stretch.rows.size()}},
             {stretch.file, subfile_records_path, {stretch.file_slots, Record::words}},
             {{stretch.slots.begin, Record::status_word}, {stretch.slots.size(), 1}});
  }
  h5::unlink(file, status_path);
  label_status(view.create(file, status_path));
}

void copy_file(const std::string& from, const std::string& to) {
  const File source(from);
  File copy(to, File::Mode::create);
  Bytes block(Index{1} << 20);
  for (Index offset = 0, count = 0; (count = source.read_some(offset, block)) > 0; offset += count)
    copy.write(offset, ByteView(block).first(count));
  copy.close();
}

}  // namespace

void write_virtual_result(const Target& target, const std::vector<std::string>& subfiles,
                          const std::string& path) {
  const std::vector<Stretch> stretches = find_stretches(target, subfiles);
  copy_file(target.unfinished_path(), path);
  h5::update_file(path, [&](hid_t file) {
    for (std::size_t index = 0; index < target.columns.size(); ++index)
      map_column(file, target, index, stretches);
    map_status(file, target, stretches);
  });
}

}  // namespace ringfold::results
