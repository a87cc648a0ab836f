#include "io/results/virtual_result.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "io/h5/read.hpp"
#include "io/h5/write.hpp"
#include "io/results/nexus.hpp"
#include "io/results/row_set.hpp"
#include "io/results/subfile.hpp"

namespace ringfold::results {
namespace {

/// HDF5 takes some 25 kB for each mapping of a dataset that it creates, so a view with more than these is
/// made of several smaller views.
constexpr std::size_t most_mappings = 2048;
constexpr const char* pieces_path = "/entry/ringfold/views";

struct SubfileName {
  std::string path;  ///< From the result's folder.
  Index slots = 0;
};

/// Consecutive rows of the result that lie in one subfile, in runs of `run_slots` that begin `stride` apart.
/// A scan whose chunks span several of its lines is integrated chunk by chunk, and so gives many such runs.
struct Stretch {
  std::size_t file = 0;
  Range rows;
  Index first_slot = 0;
  Index run_slots = 0;
  Index stride = 0;

  Index runs() const { return rows.size() / run_slots; }

  /// Takes a single run in, if it is the next of this stretch.
  bool absorb(const Stretch& next) {
    const Index step = next.first_slot - (first_slot + (runs() - 1) * stride);
    if (next.file != file || next.rows.begin != rows.end || next.run_slots != run_slots) return false;
    if (runs() == 1 ? step < run_slots : step != stride) return false;
    stride = step;
    rows.end = next.rows.end;
    return true;
  }

  /// Whole entries of a dataset of this shape in the subfile.
  h5::Selection slots(const std::vector<Index>& shape) const {
    if (runs() == 1) return h5::rows_of(shape, {first_slot, first_slot + run_slots});
    const std::vector<Index> ones(shape.size(), 1);
    h5::Selection selection{std::vector<Index>(shape.size()), ones, ones, shape};
    selection.start[0] = first_slot;
    selection.count[0] = runs();
    selection.stride[0] = stride;
    selection.block[0] = run_slots;
    return selection;
  }
};

struct Placement {
  std::vector<SubfileName> files;
  std::vector<Stretch> stretches;  ///< In the order of the rows.
};

Placement find_placement(const Target& target, const std::vector<std::string>& names) {
  RowSet taken(target.rows);
  Placement placement;
  std::vector<Stretch> runs;
  for (const std::string& name : names) {
    const std::optional<Subfile> subfile = Subfile::open(target, name);
    if (!subfile) continue;
    const std::size_t file = placement.files.size();
    placement.files.push_back({fmt::format("{}/{}", file_name_of(target.folder), name), subfile->slots()});
    const std::vector<Record> records = subfile->records();
    for (Index slot = 0; slot < std::ssize(records); ++slot) {
      const Index row = records[slot].row;
      if (records[slot].flag != Record::success || !taken.add(row)) continue;
      if (runs.empty() || runs.back().file != file || runs.back().rows.end != row ||
          runs.back().first_slot + runs.back().run_slots != slot) {
        runs.push_back({.file = file, .rows = {row, row}, .first_slot = slot});
      }
      ++runs.back().run_slots;
      ++runs.back().rows.end;
    }
  }
  std::sort(runs.begin(), runs.end(),
            [](const Stretch& a, const Stretch& b) { return a.rows.begin < b.rows.begin; });
  for (const Stretch& run : runs) {
    if (placement.stretches.empty() || !placement.stretches.back().absorb(run))
      placement.stretches.push_back(run);
  }
  return placement;
}

/// Puts a view in the place of a dataset. `map` adds one stretch to a view.
h5::Handle replace_by_view(hid_t file, const Column& column, Index rows, double fill,
                           std::span<const Stretch> stretches,
                           const std::function<void(h5::VirtualDataset&, const Stretch&)>& map) {
  const std::vector<Index> shape = column.shape_with(rows);
  auto view_of = [&](std::span<const Stretch> some) {
    h5::VirtualDataset view(column.type, shape, fill);
    for (const Stretch& stretch : some) map(view, stretch);
    return view;
  };
  h5::unlink(file, column.path);
  if (stretches.size() <= most_mappings) return view_of(stretches).create(file, column.path);

  if (!h5::try_open(file, pieces_path).valid()) h5::create_group(file, pieces_path, "NXcollection");
  std::size_t number = h5::children(h5::open(file, pieces_path)).size();
  h5::VirtualDataset whole(column.type, shape, fill);
  for (std::size_t first = 0; first < stretches.size(); first += most_mappings) {
    const auto some = stretches.subspan(first, std::min(most_mappings, stretches.size() - first));
    const std::string path = fmt::format("{}/{}", pieces_path, number++);
    view_of(some).create(file, path);
    const h5::Selection covered = h5::rows_of(shape, {some.front().rows.begin, some.back().rows.end});
    whole.map(covered, {".", path, shape}, covered);
  }
  return whole.create(file, column.path);
}

void map_column(hid_t file, const Target& target, std::size_t index, const Placement& placement) {
  const Column& column = target.columns[index];
  auto map = [&](h5::VirtualDataset& view, const Stretch& stretch) {
    const SubfileName& subfile = placement.files[stretch.file];
    const std::vector<Index> shape = column.shape_with(subfile.slots);
    view.map(h5::rows_of(column.shape_with(target.rows), stretch.rows),
             {subfile.path, subfile_column_path(index), shape}, stretch.slots(shape));
  };
  NamedTexts labels;
  for (const char* name : {"long_name", "units"}) {
    if (const auto text = h5::string_attribute(h5::open(file, column.path), name))
      labels.emplace_back(name, *text);
  }
  const double fill = column.is_content() ? 0 : std::nan("");
  const h5::Handle view = replace_by_view(file, column, target.rows, fill, placement.stretches, map);
  for (const auto& [name, text] : labels) h5::set_string(view, name, text);
}

/// The status is mapped too, so that the rows of a subfile that is lost later read as pending.
void map_status(hid_t file, const Target& target, const Placement& placement) {
  auto map = [&](h5::VirtualDataset& view, const Stretch& stretch) {
    const SubfileName& subfile = placement.files[stretch.file];
    h5::Selection words = stretch.slots({subfile.slots, 1});
    words.start[1] = Record::status_word;
    view.map({{stretch.rows.begin}, {stretch.rows.size()}},
             {subfile.path, subfile_records_path, {subfile.slots, Record::words}}, words);
  };
  label_status(replace_by_view(file, {status_path, PixelType::u8, {}}, target.rows,
                               static_cast<double>(RowStatus::pending), placement.stretches, map));
}

/// The file that the first mapping of a view leads to; empty for a dataset that is not a view.
std::string first_source(hid_t file, const std::string& path) {
  const h5::Handle properties = h5::own(H5Dget_create_plist(h5::open(file, path)), "cannot read {}", path);
  std::size_t mappings = 0;
  if (H5Pget_layout(properties) != H5D_VIRTUAL || H5Pget_virtual_count(properties, &mappings) < 0 ||
      mappings == 0)
    return {};
  std::array<char, 4096> name{};
  h5::check(H5Pget_virtual_filename(properties, 0, name.data(), name.size() - 1), "cannot read {}", path);
  std::string source;
  for (const char* letter = name.data(); *letter != 0; letter += letter[0] == '%' && letter[1] == '%' ? 2 : 1)
    source += *letter;
  return source;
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
  const Placement placement = find_placement(target, subfiles);
  copy_file(target.unfinished_path(), path);
  h5::update_file(path, [&](hid_t file) {
    for (std::size_t index = 0; index < target.columns.size(); ++index)
      map_column(file, target, index, placement);
    map_status(file, target, placement);
  });
}

std::string folder_of_subfiles(hid_t file, const Target& target) {
  std::string source = first_source(file, target.columns[0].path);
  if (source == ".") source = first_source(file, fmt::format("{}/0", pieces_path));
  if (source.empty()) return {};
  // HDF5 looks beside the name that was opened, and then beside the file that this name may be a link to.
  auto beside = [&](const std::string& result) { return directory_of(result) + "/" + directory_of(source); };
  const std::string opened = h5::file_of(file);
  return file_exists(beside(opened)) ? beside(opened) : beside(std::filesystem::weakly_canonical(opened));
}

}  // namespace ringfold::results
