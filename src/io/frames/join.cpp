// Opening the inputs and joining them into one stack.
#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "io/chunks/input_file.hpp"
#include "io/formats/inputs.hpp"
#include "io/frames/motors.hpp"
#include "io/frames/runs.hpp"
#include "io/frames/state.hpp"

namespace ringfold::io {
namespace {

/// A longer series is left to the workers to open.
constexpr Index longest_opened_series = 64;

std::string absolute(const std::string& path) { return std::filesystem::absolute(path).lexically_normal(); }

/// Opens the first file of `addresses` and returns how many files that settles.
Index open_next(std::span<const Address> addresses, const ReadOptions& options, Notices& notices,
                std::vector<Opened>& opened) {
  const Address& first = addresses.front();
  opened.push_back({first, open_input(first, options, notices)});
  if (options.open_every_file || std::ssize(addresses) <= longest_opened_series ||
      !format_of(first.path, options).comes_in_series)
    return 1;
  const std::string extension = extension_of(first.path);
  const Index length =
      std::find_if(addresses.begin(), addresses.end(),
                   [&](const Address& address) {
                     return !address.dataset.empty() || extension_of(address.path) != extension;
                   }) -
      addresses.begin();
  const Contents& model = opened.back().contents;
  if (length <= longest_opened_series || model.frames() == 0) return 1;

  // The last file of a series may hold fewer frames, so it is opened in its turn.
  Segment between{.frames = (length - 2) * model.frames()};
  for (const Address& address : addresses.subspan(1, length - 2)) between.unopened.push_back(address.path);
  Contents contents{model.format, model.shape, model.type, {}, {}, {}};
  contents.segments.push_back(std::move(between));
  opened.push_back({addresses[1], std::move(contents)});
  return length - 1;
}

/// A pattern that takes in a master or a virtual dataset often takes in its sources too. Files that were
/// named one by one are kept.
void drop_sources_of_others(std::vector<Opened>& opened, bool named_one_by_one, Notices& notices) {
  std::set<std::string> sources;
  for (const Opened& input : opened) {
    for (const Segment& segment : input.contents.segments) {
      for (const Piece& piece : segment.pieces) {
        const std::string& path = piece.array->layout().address.path;
        if (path != input.address.path && absolute(path) != absolute(input.address.path))
          sources.insert(absolute(path));
      }
    }
  }
  const auto is_source = [&](const Opened& input) { return sources.contains(absolute(input.address.path)); };
  const auto first = std::find_if(opened.begin(), opened.end(), is_source);
  if (first == opened.end()) return;
  notices.push_back(fmt::format("{} is also a source of another input, so {}", first->address.path,
                                named_one_by_one
                                    ? "its frames are read twice; quote the pattern, or name only the master"
                                    : "such files are read only through that"));
  if (!named_one_by_one) std::erase_if(opened, is_source);
}

std::vector<Opened> open_all(const std::vector<std::string>& specs, const ReadOptions& options,
                             Notices& notices) {
  // The shell expands an unquoted pattern, so a series may also come as many words.
  std::vector<Address> addresses;
  std::vector<Index> patterns;
  for (const std::string& spec : specs) {
    for (Address& address : expand_input(spec, options, notices)) addresses.push_back(std::move(address));
    patterns.resize(addresses.size(), is_folder_or_pattern(spec) ? &spec - specs.data() : -1);
  }
  constexpr std::size_t most_notices = 8;
  Notices said;
  std::vector<Opened> opened;
  for (Index i = 0; i < std::ssize(addresses);) {
    const std::size_t next = opened.size();
    const Index pattern = patterns[i];
    i += open_next(std::span(addresses).subspan(i), options, said, opened);
    opened[next].pattern = pattern;
    // Thousands of masks would not fit, so each is joined to the first at once.
    auto& joined = opened.front().contents.metadata.pixel_mask;
    auto& mask = opened.back().contents.metadata.pixel_mask;
    if (opened.size() == 1 || !mask || opened.back().contents.shape != opened.front().contents.shape)
      continue;
    if (joined && joined->values != mask->values) {
      said.push_back(
          opened.back().address.path +
          " has another pixel_mask than the inputs before it; a pixel masked in any is masked in all");
      std::transform(mask->values.begin(), mask->values.end(), joined->values.begin(), mask->values.begin(),
                     std::bit_or<>());
    }
    joined = std::exchange(mask, std::nullopt);
  }
  if (said.size() > most_notices) {
    said[most_notices] = fmt::format("and {} more notices about the inputs", said.size() - most_notices);
    said.resize(most_notices + 1);
  }
  notices.insert(notices.end(), said.begin(), said.end());
  if (opened.size() > 1) {
    auto mask = std::exchange(opened.front().contents.metadata.pixel_mask, std::nullopt);
    const Address first = opened.front().address;
    drop_sources_of_others(opened, addresses.size() == specs.size(), notices);
    if (opened.empty())
      throw Refused("the inputs from {} on only point at each other; name one of them", first.path);
    drop_repeated_runs(opened, notices);
    opened.front().contents.metadata.pixel_mask = std::move(mask);
  }
  return opened;
}

template <class T>
void add_new(std::vector<T>& known, const std::vector<T>& more) {
  for (const T& item : more) {
    if (std::ranges::find(known, item) == known.end()) known.push_back(item);
  }
}

/// As with masks, what is invalid in any input is invalid in all. Returns whether the two differed.
bool join_invalid(DeclaredInvalid& joined, const DeclaredInvalid& next) {
  const bool differs = joined.lowest != next.lowest || joined.highest != next.highest ||
                       joined.dummies != next.dummies || joined.dectris_codes != next.dectris_codes;
  if (next.lowest && (!joined.lowest || next.lowest->value > joined.lowest->value))
    joined.lowest = next.lowest;
  if (next.highest && (!joined.highest || next.highest->value < joined.highest->value))
    joined.highest = next.highest;
  joined.dectris_codes |= next.dectris_codes;
  add_new(joined.dummies, next.dummies);
  add_new(joined.stored_types, next.stored_types);
  return differs;
}

Metadata join_metadata(std::vector<Opened>& opened, Notices& notices) {
  Metadata joined = std::move(opened.front().contents.metadata);
  if (opened.size() == 1) return joined;
  bool geometry_differs = false;
  bool invalid_differs = false;
  for (const Opened& input : std::span(opened).subspan(1)) {
    const Metadata& next = input.contents.metadata;
    joined.flat_applied |= next.flat_applied;
    if (joined.unapplied_flat.empty()) joined.unapplied_flat = next.unapplied_flat;
    add_new(joined.revisions, next.revisions);
    const bool is_opened = input.contents.segments.front().unopened.empty();
    if (is_opened && join_invalid(joined.invalid, next.invalid) && !std::exchange(invalid_differs, true)) {
      notices.push_back(
          input.address.path +
          " declares other invalid values than the inputs before it; a value that is invalid in any is "
          "invalid in all, so process them separately if that drops good pixels");
    }
    geometry_differs |= joined.geometry && next.geometry && !joined.geometry->is_like(*next.geometry);
  }
  join_scans(opened, joined, notices);
  if (joined.geometry && geometry_differs) joined.geometry->unusable = "the inputs give different geometries";
  return joined;
}

/// The files of a stack, each once, but for those of an unopened series.
class FileTable {
 public:
  Index add(const std::string& path) {
    const auto [entry, is_new] = numbers_.try_emplace(absolute(path), std::ssize(files_));
    if (is_new) append(entry->first);
    return entry->second;
  }

  /// Returns the number of the file that the segment's frames, or its first frames, come from.
  Index add(const Segment& segment, const std::string& input) {
    const Index next = std::ssize(files_);
    for (const std::string& path : segment.unopened) append(absolute(path));
    if (!segment.unopened.empty()) return next;
    if (segment.pieces.empty()) return add(segment.missing_file.empty() ? input : segment.missing_file);
    for (const Piece& piece : segment.pieces) add(piece.array->layout().address.path);
    return add(segment.pieces.front().array->layout().address.path);
  }

  std::vector<SourceFile> take() { return std::move(files_); }

 private:
  void append(const std::string& path) {
    files_.push_back({path});
    try {
      if (const auto status = file_status(path)) files_.back() = {path, status->size, status->modified_ns};
    } catch (const IoError&) {
      return;  // Its frames fail with this cause when they are read.
    }
  }

  std::map<std::string, Index> numbers_;
  std::vector<SourceFile> files_;
};

std::string mebibytes(Index bytes) { return fmt::format("{}M", ceil_div(bytes, 1 << 20)); }

/// Estimates a reader's memory, and says where the budget makes chunks be decoded more than once.
Index plan_memory(const Stack::State& state, Notices& notices) {
  const Index budget = state.options.memory_bytes;
  const FrameShape shape = state.info.shape;
  const Index batch_bytes = Reader::batch_frames * shape.pixels() * size_of(state.info.type);
  Index most = std::min(batch_bytes, Reader::batch_frames * FileStream::remote_refill_bytes);
  bool said = false;
  for (const Segment& segment : state.catalogue.segments()) {
    if (!segment.unopened.empty()) most = std::max(most, std::min(budget, batch_bytes));
    if (segment.pieces.empty()) continue;
    const Layout& layout = segment.pieces.front().array->layout();
    if (needs_no_assembly(segment) && (layout.chain.empty() || is_kernel_chunk(layout, 0))) {
      if (layout.chain.empty() || state.options.route != Route::pread)
        most = std::max(most, std::min(budget, batch_bytes));
      continue;
    }
    const Index wanted = std::min(layout.frames_per_chunk(), segment.frames);
    const Index frames = std::min(wanted, state.catalogue.group_limit(segment));
    const Index group = group_bytes(segment, shape, frames);
    if (state.options.memory_is_chosen && group > budget) {
      throw Refused("one chunk of {} needs more memory than --read-memory allows; raise it to {}",
                    layout.address.text(), mebibytes(group));
    }
    // Beside the batch's groups: a chunk as it is stored, and between the steps of its chain.
    const Index groups = ceil_div(Reader::batch_frames, frames) + (frames > 1 ? 1 : 0);
    most = std::max(most, std::max(group, std::min(budget, groups * group)) +
                              std::min<Index>(std::ssize(layout.chain), 3) * layout.chunk_bytes());
    if (frames < wanted && !std::exchange(said, true)) {
      notices.push_back(fmt::format(
          "each chunk of {} is decoded {} times to stay within {}; --read-memory {} decodes it once",
          layout.address.text(), ceil_div(wanted, frames), mebibytes(budget),
          mebibytes(group_bytes(segment, shape, wanted))));
    }
  }
  return most;
}

}  // namespace

Stack open_stack(const std::vector<std::string>& inputs, const ReadOptions& options,
                 std::span<const Slice> frames, Notices& notices) {
  if (inputs.empty()) throw Refused("no input is named; give a file, a folder or a quoted pattern");
  std::vector<Opened> opened = open_all(inputs, options, notices);

  StackInfo info;
  info.format = opened.front().contents.format;
  info.shape = opened.front().contents.shape;
  info.type = opened.front().contents.type;
  FileTable files;
  std::vector<Stack::State::Input> joined;
  std::vector<Segment> segments;
  std::vector<Index> segment_files;
  for (auto& [address, contents, pattern] : opened) {
    if (contents.shape != info.shape) {
      throw Refused("{} has frames of {}, but {} has {}; process them separately", address.text(),
                    contents.shape.text(), opened.front().address.text(), info.shape.text());
    }
    if (contents.frames() == 0)
      throw Refused("{} holds no frames; leave it out, or wait until it is written", address.text());
    joined.push_back({{address.path, contents.dataset},
                      contents.frames(),
                      contents.skipped_frames,
                      contents.segments.front().unopened});
    info.frames = limits::check(info.frames + contents.frames(), limits::frames, "the frames of the inputs");
    if (contents.segments.front().unopened.empty()) files.add(address.path);
    for (const Segment& segment : contents.segments) {
      segment_files.push_back(files.add(segment, address.path));
      segments.push_back(segment);
    }
    for (const std::string& path : contents.other_files) files.add(path);
  }
  if (options.route == Route::direct && !info.format.starts_with("HDF5"))
    notices.push_back(
        fmt::format("--read direct applies to HDF5 only, so this {} input is read with pread", info.format));
  info.metadata = join_metadata(opened, notices);
  std::vector<Index> order = order_of_places(opened, notices);
  if (!order.empty()) reorder(order, segments, segment_files, info.metadata);
  info.selected = Selection(frames, info.frames);

  Catalogue catalogue(info.shape, std::move(segments), options.memory_bytes);
  auto state = std::make_unique<Stack::State>(Stack::State{options, std::move(info), std::move(joined),
                                                           files.take(), std::move(segment_files),
                                                           std::move(catalogue), std::move(order)});
  state->info.reader_bytes = plan_memory(*state, notices);
  return Stack(std::move(state));
}

}  // namespace ringfold::io
