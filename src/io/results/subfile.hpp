// An HDF5 file of rows in the order in which one rank made them. It is laid out in full before it gets its
// name, and after that only raw bytes are overwritten, so no kill can damage it.
//
//   /columns/N   (slots, ...)   the rows of Target::columns[N]
//   /records     (slots, 4)     uint64: success flag, row, status, checksum
//
// The file's user block repeats where these lie, so that recovery never asks HDF5 to parse a damaged file.
#pragma once

#include "base/file.hpp"
#include "io/results/row_block.hpp"

namespace ringfold::results {

struct Record {
  static constexpr std::uint64_t success = 1;
  static constexpr Index words = 4;
  static constexpr Index status_word = 2;

  std::uint64_t flag = 0;
  Index row = 0;
  std::uint64_t status = 0;
  std::uint64_t checksum = 0;

  RowLabel label() const { return {row, static_cast<RowStatus>(status)}; }
};
static_assert(sizeof(Record) == 8 * Record::words);

struct SubfileLayout {
  Index file_bytes = 0;
  Index slots = 0;
  Index records_offset = 0;
  std::vector<Index> column_offsets;
};

Bytes encode_subfile_header(const Target& target, const SubfileLayout& layout);
/// Empty where the header is damaged, is another run's, or describes more than `actual_bytes`.
std::optional<SubfileLayout> decode_subfile_header(const Target& target, ByteView header, Index actual_bytes);

std::string subfile_column_path(std::size_t column);
inline constexpr const char* subfile_records_path = "/records";

class Subfile {
 public:
  static Subfile create(const Target& target, const std::string& name, Index slots);
  /// Empty where the file is damaged or gone: its rows then do not count.
  static std::optional<Subfile> open(const Target& target, const std::string& name);

  const SubfileLayout& layout() const { return layout_; }
  Index slots() const { return layout_.slots; }
  Index free_slots() const { return layout_.slots - used_; }

  /// Fills the next slots of a file that was created. The records go last, after the rows that they vouch
  /// for.
  void append(std::span<const RowLabel> labels, ByteView rows);

  /// One for each slot up to the last that is in use. A record that makes no sense has its flag cleared.
  std::vector<Record> records() const;
  /// One column of these slots, unchecked.
  void read(std::size_t column, Range slots, std::span<std::byte> into) const;

  /// Gets rows whose flag and checksum hold; they are the block's rows from `first_index` on.
  using Visit = std::function<void(std::span<const Record>, const RowBlock&, Index first_index)>;
  /// Visits every such row, consecutive ones together. Returns the slots that are flagged but damaged.
  std::vector<Index> visit_sound_rows(const Visit& visit) const;
  void clear_flags(std::span<const Index> slots) const;

  void sync() { file_.sync(); }
  void close() { file_.close(); }

 private:
  Subfile(const Target& target, File file, SubfileLayout layout)
      : target_(&target), file_(std::move(file)), layout_(std::move(layout)) {}

  const Target* target_;
  File file_;
  SubfileLayout layout_;
  Index used_ = 0;
};

}  // namespace ringfold::results
