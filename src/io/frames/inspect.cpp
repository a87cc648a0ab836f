#include "io/frames/inspect.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "io/frames/state.hpp"

namespace ringfold::io {
namespace {

/// Describes `frames` in the order in which a run would, a few at a time.
template <class Visit>
void for_each_group(Catalogue& catalogue, std::vector<Index> frames, Visit visit) {
  const std::vector<bool> starts = catalogue.arrange(frames);
  for (std::size_t begin = 0, end = 0; begin < frames.size(); begin = end) {
    for (end = std::min(begin + 16, frames.size()); end < frames.size() && !starts[end];) ++end;
    const Task task = catalogue.describe(std::span(frames).subspan(begin, end - begin));
    auto numbers = std::span(task.frames);
    for (const Group& group : task.groups) {
      visit(task, group, numbers.first(group.frames));
      numbers = numbers.subspan(group.frames);
    }
  }
}

struct Cost {
  Index needed = 0;
  Index decoded = 0;
  std::optional<Index> stored = 0;

  double amplification() const {
    return needed == 0 ? 1 : static_cast<double>(decoded) / static_cast<double>(needed);
  }

  void add(const Task& task, const Group& group, PixelType usual_type) {
    if (!group.error.empty()) return;
    const Index bytes =
        group.frames * task.shape.pixels() * size_of(group.unopened ? usual_type : group.type);
    const ReadMethod method = read_method_of(task, group);
    const bool in_place =
        method == ReadMethod::streamed && task.layouts[group.parts.front().layout].frames_per_chunk() > 1;
    needed += bytes;
    if (group.unopened) stored.reset();
    if (group.unopened || in_place) {
      decoded += bytes;
      if (stored) *stored += bytes;
      return;
    }
    for (const Part& part : group.parts) {
      decoded += std::ssize(part.chunks) * task.layouts[part.layout].chunk_bytes();
      for (const auto& [number, chunk] : part.chunks) {
        if (chunk.kind == Chunk::Kind::fill) continue;
        if (chunk.kind != Chunk::Kind::bytes || chunk.length == Chunk::whole_file) stored.reset();
        if (stored) *stored += chunk.length;
      }
    }
  }
};

std::string reading_of(const Task& task, const Group& group) {
  const Part& part = group.parts.front();
  const Layout& layout = task.layouts[part.layout];
  if (part.chunks.front().second.kind == Chunk::Kind::decoded)
    return "workers open the file and decode through the format's own reader";
  const ReadMethod method = read_method_of(task, group);
  if (method == ReadMethod::assembled) return "chunks are decoded and copied together into frames";
  if (is_kernel_chunk(layout, 0)) return "chunks are decoded block by block inside the integration loop";
  if (kernel_encoding(layout, 0) == Encoding::blosc_planes)
    return "chunks with bit shuffle and LZ4 or zstd are decoded inside the integration loop, others to "
           "frames";
  return layout.chain.empty() ? "pixels are used as they lie in the file" : "chunks are decoded to frames";
}

void count_storage(const Task& task, const Group& group, std::vector<Storage>& kinds) {
  if (group.unopened) {
    if (!kinds.empty()) kinds.back().frames += group.frames;
    return;
  }
  const Array& array = *task.arrays[group.parts.front().layout];
  Storage storage{array.codec_name(), array.layout().chunk_shape, reading_of(task, group), 0};
  auto known = std::find_if(kinds.begin(), kinds.end(), [&](const Storage& other) {
    return other.codec == storage.codec && other.chunk_shape == storage.chunk_shape &&
           other.reading == storage.reading;
  });
  if (known == kinds.end()) known = kinds.insert(known, std::move(storage));
  known->frames += group.frames;
}

/// The selected frames that may exist, up to `most`. Those known to be lost are noted without being listed.
std::vector<Index> frames_to_look_up(const Catalogue& catalogue, const Selection& selected, Index most,
                                     Inspection& inspection) {
  std::vector<Index> frames;
  for (const Selection::Run& run : selected.runs()) {
    for (Index done = 0; done < run.count;) {
      const Index first = run.first + done * run.step;
      const Index number = catalogue.segment_of(first);
      const Range all = catalogue.frames_of(number);
      const Index room = run.step > 0 ? all.end - first : first - all.begin + 1;
      const Index count = std::min(run.count - done, ceil_div(room, std::abs(run.step)));
      const Index last = first + (count - 1) * run.step;
      done += count;
      if (const std::string& cause = catalogue.segments()[number].missing; !cause.empty()) {
        inspection.lost_frames += count;
        add_gap(inspection.lost, {std::min(first, last), std::max(first, last) + 1}, cause);
        continue;
      }
      for (Index i = 0; i < count && std::ssize(frames) < most; ++i) frames.push_back(first + i * run.step);
    }
  }
  return frames;
}

void advise(Inspection& inspection) {
  const auto any = [&](auto has) {
    return std::any_of(inspection.storage.begin(), inspection.storage.end(), has);
  };
  const auto is_slow = [](const Storage& storage) {
    const auto uses = [&](const char* name) { return storage.codec.find(name) != std::string::npos; };
    return uses("deflate") || uses("gzip") || uses("lzf") || uses("zstd") || uses("filter") ||
           storage.reading.starts_with("workers");
  };
  inspection.converting_pays = true;
  if (inspection.full_pass > 1.5) {
    inspection.advice = "Converting pays from the second pass on: each pass reads much more than it needs.";
  } else if (any(is_slow)) {
    inspection.advice =
        "Converting to bitshuffle-lz4 pays only if you will read it several times: this codec is slow, and "
        "converting decodes it once too.";
  } else {
    inspection.converting_pays = false;
    inspection.advice = inspection.one_frame > 4
                            ? "Converting does not pay for full passes; it would for picking single frames."
                            : "Converting would not pay.";
  }
}

std::vector<Index> sample_of(const Stack::State& state, Index count) {
  constexpr Index most_frames = 1024;
  constexpr Index most_decoded_pixels = Index{1} << 26;
  const Selection& selected = state.info.selected;
  count = std::min({count, selected.size(), most_frames});
  Index span = selected.size();
  const Segment& segment = state.catalogue.segments()[state.catalogue.segment_of(selected[0])];
  if (!segment.pieces.empty()) {
    const Array& array = *segment.pieces.front().array;
    const Index sharing = array.layout().frames_per_chunk();
    if (sharing > 1 && sharing * state.info.shape.pixels() > most_decoded_pixels) return {};
    if (sharing > 1 && count < span) count = ceil_div(count, sharing);
    // Such a file is one compressed stream, which has to be read from its start.
    if (state.info.format.starts_with("NPZ") || array.layout().address.path.ends_with(".gz") ||
        array.layout().address.path.ends_with(".bz2"))
      span = count;
  }
  std::vector<Index> frames(count);
  for (Index i = 0; i < count; ++i) frames[i] = selected[i * (span - 1) / std::max<Index>(count - 1, 1)];
  return frames;
}

}  // namespace

void visit_sample(Stack& stack, Index count, const std::function<void(Index, ByteView, PixelType)>& visit) {
  std::vector<Index> frames = sample_of(stack.state(), count);
  if (frames.empty()) return;
  stack.arrange(frames);
  Reader reader = make_reader(stack.state().options);
  reader.push(stack.describe(frames));
  Buffer buffer;
  for (Batch batch = reader.next(); !batch.empty(); batch = reader.next()) {
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      Frame& frame = batch.frames[i];
      const auto pixels = buffer.take(stack.info().shape.pixels() * size_of(frame.type));
      if (copy_pixels(frame, frame.type, pixels)) visit(batch.numbers[i], pixels, frame.type);
    }
  }
}

Inspection inspect(const Stack& stack) {
  Stack::State& state = stack.state();
  const StackInfo& info = stack.info();
  Inspection inspection;
  inspection.dataset = state.inputs.front().address.dataset;
  inspection.memory_bytes = state.options.memory_bytes;
  const bool is_direct = state.options.route == Route::direct && info.format.starts_with("HDF5");
  inspection.route = is_direct ? "direct" : state.options.route == Route::mmap ? "mmap" : "pread";

  constexpr Index most_looked_up = Index{1} << 21;
  const std::vector<Index> examined =
      frames_to_look_up(state.catalogue, info.selected, most_looked_up, inspection);
  const bool is_complete = std::ssize(examined) + inspection.lost_frames == info.selected.size();
  Cost pass;
  for_each_group(state.catalogue, examined,
                 [&](const Task& task, const Group& group, std::span<const Index> frames) {
                   pass.add(task, group, info.type);
                   if (group.error.empty()) return count_storage(task, group, inspection.storage);
                   inspection.lost_frames += group.frames;
                   for (const Index frame : frames) add_gap(inspection.lost, {frame, frame + 1}, group.error);
                 });
  std::ranges::stable_sort(inspection.lost, {}, [](const Gap& gap) { return gap.frames.begin; });
  const auto cost_of_first = [&](Index count) {
    Cost cost;
    for_each_group(state.catalogue, info.selected.first(count).list(),
                   [&](const Task& task, const Group& group, std::span<const Index>) {
                     cost.add(task, group, info.type);
                   });
    return cost.amplification();
  };
  inspection.pixel_bytes = pass.needed;
  inspection.stored_bytes = pass.stored;
  inspection.one_frame = cost_of_first(1);
  inspection.frame_sum = cost_of_first(Inspection::summed_frames);
  inspection.full_pass = pass.amplification();
  advise(inspection);
  if (!is_complete) {
    inspection.pixel_bytes =
        (info.selected.size() - inspection.lost_frames) * info.shape.pixels() * size_of(info.type);
    inspection.stored_bytes.reset();
    inspection.advice +=
        fmt::format(" Only the first {} frames were looked up; --frames chooses others.", examined.size());
  }
  return inspection;
}

}  // namespace ringfold::io
