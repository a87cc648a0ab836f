// Virtual datasets, resolved to the arrays that they map. The library would read a lost source as zeros.
#include <algorithm>
#include <set>

#include "base/limits.hpp"
#include "io/formats/hdf5/dataset.hpp"

namespace ringfold::io::hdf5 {
namespace {

/// One axis of a hyperslab. `count` or `block` may be H5S_UNLIMITED.
struct Slab {
  hsize_t start = 0;
  hsize_t stride = 1;
  hsize_t count = 1;
  hsize_t block = H5S_UNLIMITED;

  bool is_unlimited() const { return count == H5S_UNLIMITED || block == H5S_UNLIMITED; }
};

/// Hyperslabs, in order; none means the whole dataset.
using Selection = std::vector<std::vector<Slab>>;

/// A selection as the same rectangle of some frames.
struct Region {
  std::vector<Range> frames;
  Range rows;
  Range columns;
};

struct Mapping {
  Address source;
  Selection from;
  Selection to;
};

/// What one mapping gives to consecutive frames of the virtual dataset.
struct Placed {
  Index first = 0;
  Segment segment;
};

[[noreturn]] void refuse_mapping(const std::string& name) {
  throw Refused(
      "{} is a virtual dataset that maps something other than rectangles of frames; name its source files, "
      "or store it with `h5repack -l CHUNK=...`",
      name);
}

Selection selection_of(hid_t space, const std::string& name) {
  if (H5Sget_select_type(space) == H5S_SEL_ALL) return {};
  if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS) refuse_mapping(name);
  const Index rank = h5::check(H5Sget_simple_extent_ndims(space), "{}", name);
  if (H5Sis_regular_hyperslab(space) > 0) {
    std::vector<hsize_t> v(4 * rank);
    h5::check(H5Sget_regular_hyperslab(space, v.data(), &v[rank], &v[2 * rank], &v[3 * rank]), "{}", name);
    std::vector<Slab> slabs;
    for (Index a = 0; a < rank; ++a) slabs.push_back({v[a], v[rank + a], v[2 * rank + a], v[3 * rank + a]});
    return {slabs};
  }
  Selection selection(h5::check(H5Sget_select_hyper_nblocks(space), "{}", name));
  std::vector<hsize_t> corners(2 * rank * selection.size());
  h5::check(H5Sget_select_hyper_blocklist(space, 0, selection.size(), corners.data()), "{}", name);
  for (std::size_t i = 0; i < selection.size(); ++i) {
    const hsize_t* low = &corners[2 * rank * i];
    for (Index a = 0; a < rank; ++a) selection[i].push_back({low[a], 1, 1, low[rank + a] - low[a] + 1});
  }
  return selection;
}

void add_run(std::vector<Range>& runs, Range run) {
  if (run.size() <= 0) return;
  if (!runs.empty() && runs.back().end == run.begin) {
    runs.back().end = run.end;
  } else {
    runs.push_back(run);
  }
}

/// What a slab selects below `extent`.
std::vector<Range> runs_of(const Slab& slab, Index extent) {
  const auto bounded = [extent](hsize_t value) {
    return static_cast<Index>(std::min<hsize_t>(value, extent));
  };
  const Index start = bounded(slab.start);
  const Index block = bounded(slab.block);
  const Index stride = std::max<Index>(bounded(slab.stride), 1);
  std::vector<Range> runs;
  if (stride == block) {
    add_run(runs, {start, std::min(start + bounded(slab.count) * block, extent)});
    return runs;
  }
  for (Index i = 0, at = start; i < bounded(slab.count) && at < extent; ++i, at += stride)
    add_run(runs, {at, std::min(at + block, extent)});
  return runs;
}

/// The frames that `slabs` select from `axis` on, within the part `outer` of the axes before it.
void add_frames(const std::vector<Slab>& slabs, const std::vector<Index>& shape, std::size_t axis,
                Index outer, std::vector<Range>& frames) {
  if (axis + 2 == shape.size()) return add_run(frames, {outer, outer + 1});
  for (const Range run : runs_of(slabs[axis], shape[axis])) {
    const Index base = outer * shape[axis];
    if (axis + 3 == shape.size()) {
      add_run(frames, {base + run.begin, base + run.end});
      continue;
    }
    for (Index i = run.begin; i < run.end; ++i) add_frames(slabs, shape, axis + 1, base + i, frames);
  }
}

Region region_of(const Selection& selection, const std::vector<Index>& shape, const std::string& name) {
  Region region;
  for (const auto& slabs : selection.empty() ? Selection{std::vector<Slab>(shape.size())} : selection) {
    if (slabs.size() != shape.size()) refuse_mapping(name);
    const auto rows = runs_of(slabs[shape.size() - 2], shape[shape.size() - 2]);
    const auto columns = runs_of(slabs.back(), shape.back());
    if (rows.size() != 1 || columns.size() != 1) refuse_mapping(name);
    if (region.rows.size() > 0 && (region.rows != rows[0] || region.columns != columns[0]))
      refuse_mapping(name);
    region.rows = rows[0];
    region.columns = columns[0];
    add_frames(slabs, shape, 0, 0, region.frames);
  }
  std::sort(region.frames.begin(), region.frames.end(), [](Range a, Range b) { return a.begin < b.begin; });
  return region;
}

/// Narrows a source's pieces to `window` of its frames, and moves them to where the window goes.
void crop(Segment& segment, const Window& window, FrameShape source_shape) {
  std::vector<Piece> kept;
  for (Piece& piece : segment.pieces) {
    const Window inner = piece.window.value_or(Window{source_shape});
    const Index top = std::max(inner.to_row, window.from_row);
    const Index left = std::max(inner.to_column, window.from_column);
    const FrameShape size{
        std::min(inner.to_row + inner.size.rows, window.from_row + window.size.rows) - top,
        std::min(inner.to_column + inner.size.columns, window.from_column + window.size.columns) - left};
    if (size.rows <= 0 || size.columns <= 0) continue;
    piece.window = {size, inner.from_row + top - inner.to_row, inner.from_column + left - inner.to_column,
                    window.to_row + top - window.from_row, window.to_column + left - window.from_column};
    kept.push_back(piece);
  }
  segment.pieces = std::move(kept);
}

/// A source's name with "%b" as the number of a block, and "%%" as "%".
std::string with_block_number(const std::string& pattern, Index block) {
  std::string name;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const bool is_code = pattern[i] == '%' && i + 1 < pattern.size();
    name += is_code && pattern[++i] == 'b' ? std::to_string(block) : std::string(1, pattern[i]);
  }
  return name;
}

std::vector<Mapping> mappings_of(const Node& dataset, hid_t creation, const std::vector<Index>& shape) {
  const std::string name = dataset.name();
  std::size_t count = 0;
  h5::check(H5Pget_virtual_count(creation, &count), "{}", name);
  std::vector<Mapping> mappings;
  for (std::size_t i = 0; i < count; ++i) {
    const auto text = [&](auto get) {
      std::string value(h5::check(get(creation, i, nullptr, 0), "{}", name), '\0');
      h5::check(get(creation, i, value.data(), value.size() + 1), "{}", name);
      return value;
    };
    const h5::Handle target = h5::own(H5Pget_virtual_vspace(creation, i), "{}", name);
    if (H5Sget_select_type(target) == H5S_SEL_NONE) continue;
    const Address pattern{text(H5Pget_virtual_filename), text(H5Pget_virtual_dsetname)};
    const auto source = [&](Index block) {
      return Address{find_file(with_block_number(pattern.path, block), dataset.address.path),
                     with_block_number(pattern.dataset, block)};
    };
    Mapping mapping{source(0), selection_of(h5::own(H5Pget_virtual_srcspace(creation, i), "{}", name), name),
                    selection_of(target, name)};
    if (with_block_number(pattern.text(), 0) == with_block_number(pattern.text(), 1)) {
      mappings.push_back(std::move(mapping));
      continue;
    }
    // Each block along the unlimited axis comes from a source of its own.
    if (mapping.to.size() != 1 || mapping.to[0].size() != shape.size()) refuse_mapping(name);
    const auto slab = std::find_if(mapping.to[0].begin(), mapping.to[0].end(),
                                   [](const Slab& s) { return s.is_unlimited(); });
    if (slab == mapping.to[0].end() || slab->stride == 0) refuse_mapping(name);
    slab->count = 1;
    for (Index block = 0; slab->start < static_cast<hsize_t>(shape[slab - mapping.to[0].begin()]);
         slab->start += slab->stride) {
      mapping.source = source(block++);
      mappings.push_back(mapping);
    }
  }
  return mappings;
}

/// Lays the mappings over each other, later ones on top. Frames that lack any of their parts are missing.
std::vector<Segment> overlay(const std::vector<Placed>& placed, const Frames& frames, std::uint64_t fill,
                             const Address& address) {
  std::vector<std::pair<Index, std::size_t>> edges{{frames.count(), placed.size()}};
  for (std::size_t i = 0; i < placed.size(); ++i) {
    edges.emplace_back(placed[i].first, i);
    edges.emplace_back(placed[i].first + placed[i].segment.frames, i);
  }
  std::sort(edges.begin(), edges.end());
  std::vector<Segment> segments;
  std::set<std::size_t> active;
  Index position = 0;
  for (const auto& [edge, toggled] : edges) {
    Segment joined{.frames = edge - position, .gap_value = fill, .type = frames.type};
    for (auto i = active.begin(); i != active.end() && edge > position; ++i) {
      const Segment part = part_of(placed[*i].segment, position - placed[*i].first, 1, joined.frames);
      if (!part.missing.empty()) {
        joined = part;
        break;
      }
      if (!part.pieces.empty() && !part.pieces.front().window) joined.pieces.clear();
      if (active.size() == 1 && part.pieces.size() > 1) joined.gap_value = part.gap_value;
      joined.pieces.insert(joined.pieces.end(), part.pieces.begin(), part.pieces.end());
    }
    if (joined.pieces.empty() && joined.missing.empty()) {
      joined = missing_frames(joined.frames, address.path,
                              "the virtual dataset " + address.text() +
                                  " has no source for it; choose the frames that exist with --frames");
    }
    append(segments, std::move(joined));
    position = edge;
    if (active.erase(toggled) == 0) active.insert(toggled);
  }
  return segments;
}

class Resolver {
 public:
  explicit Resolver(Opening& opening) : opening_(opening) {}

  Frames resolve(const Node& dataset, Index depth) {
    if (depth > limits::link_depth) throw TooDeep(dataset.name());
    if (!dataset.is_dataset()) throw Refused("{} is not a dataset; name a dataset of frames", dataset.name());
    const auto type = pixel_type_of(dataset.object);
    if (!type) throw Refused("{} does not hold real numbers; name a dataset of frames", dataset.name());
    Frames frames{h5::shape_of(dataset.object), *type, {}};
    Layout{dataset.address, frames.shape, one_frame_chunks(frames.shape), frames.type}.validate();

    const h5::Handle creation = h5::own(H5Dget_create_plist(dataset.object), "{}", dataset.name());
    if (H5Pget_layout(creation) != H5D_VIRTUAL) {
      frames.segments = stored_frames(dataset, opening_);
      return frames;
    }
    opening_.files.push_back(dataset.address.path);
    std::uint64_t fill = 0;
    if (H5Pget_fill_value(creation, h5::type_of(frames.type), &fill) < 0) fill = 0;
    std::vector<Placed> placed;
    for (const Mapping& mapping : mappings_of(dataset, creation, frames.shape))
      place(mapping, frames, source(mapping.source, depth + 1), dataset.name(), placed);
    frames.segments = overlay(placed, frames, fill, dataset.address);
    return frames;
  }

 private:
  struct Source {
    Frames frames;
    std::string failure;
  };

  const Source& source(const Address& address, Index depth) {
    if (const auto known = sources_.find(address.text()); known != sources_.end()) return known->second;
    Source source;
    std::optional<Node> dataset;
    try {
      dataset = open_node(address);
    } catch (const TooDeep&) {
      throw;
    } catch (const Error& error) {
      source.failure = error.what();
    }
    if (dataset) source.frames = resolve(*dataset, depth);
    return sources_[address.text()] = std::move(source);
  }

  static void place(const Mapping& mapping, const Frames& target, const Source& source,
                    const std::string& name, std::vector<Placed>& placed) {
    const Region to = region_of(mapping.to, target.shape, name);
    Region from;
    std::optional<Window> window;
    if (source.failure.empty()) {
      from = region_of(mapping.from, source.frames.shape, name);
      const FrameShape size{to.rows.size(), to.columns.size()};
      if (FrameShape{from.rows.size(), from.columns.size()} != size) {
        throw Refused("{} expects frames of {} from {}, which has {}; check that it is the right file", name,
                      size.text(), mapping.source.text(), source.frames.frame_shape().text());
      }
      if (size != target.frame_shape() || size != source.frames.frame_shape()) {
        window = {size, from.rows.begin, from.columns.begin, to.rows.begin, to.columns.begin};
      }
    }
    auto next = from.frames.begin();
    for (Range run : to.frames) {
      while (run.size() > 0 && next != from.frames.end()) {
        const Index count = std::min(run.size(), next->size());
        for (Segment& segment : select(source.frames.segments, next->begin, 1, count)) {
          if (window) crop(segment, *window, source.frames.frame_shape());
          placed.push_back({run.begin, std::move(segment)});
          run.begin += placed.back().segment.frames;
        }
        next->begin += count;
        if (next->size() == 0) ++next;
      }
      if (run.size() == 0) continue;
      const std::string cause = !source.failure.empty()
                                    ? source.failure
                                    : fmt::format(
                                          "{} holds only {} frames, fewer than {} expects; choose the frames "
                                          "that exist with --frames",
                                          mapping.source.text(), source.frames.count(), name);
      placed.push_back({run.begin, missing_frames(run.size(), mapping.source.path, cause)});
    }
  }

  Opening& opening_;
  std::map<std::string, Source> sources_;
};

}  // namespace

Frames frames_of(const Node& dataset, Opening& opening) { return Resolver(opening).resolve(dataset, 0); }

}  // namespace ringfold::io::hdf5
