#include "io/results/subfile.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/checksum.hpp"
#include "base/limits.hpp"
#include "io/h5/write.hpp"

namespace ringfold::results {
namespace {

// The header is a list of 64-bit words. These come first, and then the offset of each column.
enum Word : std::size_t {
  magic,
  version,
  header_checksum,
  file_bytes,
  slot_count,
  records_offset,
  word_count
};
constexpr Index magic_value = 0x646c6f66676e6972;  // "ringfold"

/// The second version has the column of contents, and any number of slots.
Index version_of(const Target& target) { return target.has_content() ? 2 : 1; }

Index header_bytes(const Target& target) {
  return 8 * static_cast<Index>(word_count + target.columns.size());
}

/// Seeded with the run, so that a file of another run does not pass under a new name.
Index checksum_of(const Target& target, std::span<const Index> words) {
  const std::uint64_t seed = checksum(std::as_bytes(std::span(target.run)));
  return static_cast<Index>(checksum(std::as_bytes(words.subspan(header_checksum + 1)), seed));
}

SubfileLayout lay_out(const Target& target, const std::string& path, Index slots) {
  SubfileLayout layout;
  layout.slots = slots;
  const auto user_block = std::bit_ceil<std::uint64_t>(std::max<Index>(4096, header_bytes(target)));
  auto fill = [&](hid_t file) {
    h5::set_integer(file, "format_version", version_of(target));
    const h5::Handle records =
        h5::reserve(file, subfile_records_path, PixelType::u64, std::array{slots, Record::words});
    h5::set_strings(records, "columns", {"success", "row", "status", "checksum"});
    layout.records_offset = h5::offset_of(records);
    h5::create_group(file, "columns");
    for (std::size_t index = 0; index < target.columns.size(); ++index) {
      const Column& column = target.columns[index];
      const h5::Handle rows =
          h5::reserve(file, subfile_column_path(index), column.type, column.shape_with(slots));
      h5::set_string(rows, "destination", column.path);
      layout.column_offsets.push_back(h5::offset_of(rows));
    }
  };
  h5::create_file(path, fill, static_cast<Index>(user_block));
  return layout;
}

bool makes_sense(const Record& record, const Target& target) {
  return record.flag == Record::success && record.row >= 0 && record.row < target.rows &&
         record.status < static_cast<std::uint64_t>(RowStatus::pending);
}

}  // namespace

std::string subfile_column_path(std::size_t column) { return fmt::format("/columns/{}", column); }

Bytes encode_subfile_header(const Target& target, const SubfileLayout& layout) {
  std::vector<Index> words{magic_value,       version_of(target), 0,
                           layout.file_bytes, layout.slots,       layout.records_offset};
  words.insert(words.end(), layout.column_offsets.begin(), layout.column_offsets.end());
  words[header_checksum] = checksum_of(target, words);
  const ByteView bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

std::optional<SubfileLayout> decode_subfile_header(const Target& target, ByteView header,
                                                   Index actual_bytes) {
  if (std::ssize(header) < header_bytes(target)) return std::nullopt;
  std::vector<Index> words(header_bytes(target) / 8);
  std::memcpy(words.data(), header.data(), header_bytes(target));
  // A run's subfiles have the version of its unfinished result, which has been checked: any other is damage.
  if (words[magic] != magic_value || words[version] != version_of(target)) return std::nullopt;
  if (words[header_checksum] != checksum_of(target, words)) return std::nullopt;

  SubfileLayout layout{words[file_bytes], words[slot_count], words[records_offset],
                       std::vector<Index>(words.begin() + word_count, words.end())};
  auto fits = [&](Index offset, Index slot_bytes) {
    return offset >= 0 && offset <= layout.file_bytes &&
           layout.slots <= (layout.file_bytes - offset) / slot_bytes;
  };
  if (layout.file_bytes > actual_bytes || layout.slots < 1 || layout.slots > limits::frames)
    return std::nullopt;
  if (!fits(layout.records_offset, sizeof(Record))) return std::nullopt;
  for (std::size_t column = 0; column < target.columns.size(); ++column) {
    if (!fits(layout.column_offsets[column], target.columns[column].bytes())) return std::nullopt;
  }
  return layout;
}

Subfile Subfile::create(const Target& target, const std::string& name, Index slots) {
  const std::string path = target.folder + "/" + name;
  const std::string temporary = path + ".tmp";
  SubfileLayout layout = lay_out(target, temporary, slots);
  File file(temporary, File::Mode::update);
  layout.file_bytes = file.size();
  file.write(0, encode_subfile_header(target, layout));
  file.close();
  rename_file(temporary, path);
  return {target, File(path, File::Mode::update), std::move(layout)};
}

std::optional<Subfile> Subfile::open(const Target& target, const std::string& name) {
  File file;
  try {
    file = File(target.folder + "/" + name);
  } catch (const IoError& error) {
    if (error.code() == ENOENT) return std::nullopt;
    throw;
  }
  Bytes header(header_bytes(target));
  header.resize(file.read_some(0, header));
  std::optional<SubfileLayout> layout = decode_subfile_header(target, header, file.size());
  if (!layout) return std::nullopt;
  return Subfile(target, std::move(file), std::move(*layout));
}

void Subfile::append(std::span<const RowLabel> labels, ByteView rows) {
  const Index row_bytes = target_->row_bytes;
  std::vector<Record> records;
  for (Index index = 0; index < std::ssize(labels); ++index) {
    const RowLabel label = labels[index];
    records.push_back({Record::success, label.row, static_cast<std::uint64_t>(label.status),
                       row_checksum(*target_, label, rows.subspan(index * row_bytes, row_bytes))});
    if (!makes_sense(records.back(), *target_)) throw Failed("row {} is not one of the result's", label.row);
  }
  std::vector<ByteView> pieces;
  for (std::size_t index = 0; index < target_->columns.size(); ++index) {
    const Column& column = target_->columns[index];
    pieces.clear();
    if (!column.is_content() && column.bytes() == row_bytes) {
      pieces.push_back(rows.first(labels.size() * row_bytes));
    } else {
      for (Index row = 0; row < std::ssize(labels); ++row)
        pieces.push_back(entry_of(column, labels[row], rows.subspan(row * row_bytes, row_bytes)));
    }
    file_.write(layout_.column_offsets[index] + used_ * column.bytes(), pieces);
  }
  file_.write(layout_.records_offset + used_ * Index{sizeof(Record)}, std::as_bytes(std::span(records)));
  used_ += std::ssize(labels);
}

std::vector<Record> Subfile::records() const {
  std::vector<Record> records(layout_.slots);
  file_.read(layout_.records_offset, std::as_writable_bytes(std::span(records)));
  for (Record& record : records) {
    if (!makes_sense(record, *target_)) record = {};
  }
  while (!records.empty() && records.back().flag != Record::success) records.pop_back();
  return records;
}

void Subfile::read(std::size_t column, Range slots, std::span<std::byte> into) const {
  const Index width = target_->columns[column].bytes();
  file_.read(layout_.column_offsets[column] + slots.begin * width, into.first(slots.size() * width));
}

std::vector<Index> Subfile::visit_sound_rows(const Visit& visit) const {
  const std::vector<Record> all = records();
  RowBlock block(*target_, std::ssize(all));
  std::vector<Index> damaged;
  for (Index first = 0; first < std::ssize(all); first += block.capacity()) {
    const auto here = std::span(all).subspan(first, std::min(block.capacity(), std::ssize(all) - first));
    block.read(file_, layout_.column_offsets, {first, first + std::ssize(here)});
    Range stretch;
    auto end_stretch = [&](Index next) {
      if (stretch.size() > 0) visit(here.subspan(stretch.begin, stretch.size()), block, stretch.begin);
      stretch = {next, next};
    };
    for (Index index = 0; index < std::ssize(here); ++index) {
      const Record& record = here[index];
      if (record.flag != Record::success || block.checksum(record.label(), index) != record.checksum) {
        if (record.flag == Record::success) damaged.push_back(first + index);
        end_stretch(index + 1);
        continue;
      }
      if (stretch.size() > 0 && record.row != here[index - 1].row + 1) end_stretch(index);
      ++stretch.end;
    }
    end_stretch(0);
  }
  return damaged;
}

void Subfile::clear_flags(std::span<const Index> slots) const {
  if (slots.empty()) return;
  File file(file_.path(), File::Mode::update);
  for (const Index slot : slots)
    file.write(layout_.records_offset + slot * Index{sizeof(Record)}, std::array<std::byte, 8>{});
  file.close();
}

}  // namespace ringfold::results
