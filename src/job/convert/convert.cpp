#include "job/convert/convert.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "base/stopwatch.hpp"
#include "io/results/staged.hpp"
#include "job/convert/blocks.hpp"
#include "job/convert/input.hpp"
#include "job/integrate/console.hpp"

namespace ringfold::convert {
namespace {

/// What the output has no place for.
void note_what_stays_behind(const io::Metadata& metadata, Container container, Notices& notices) {
  if (metadata.pixel_mask && container != Container::nexus) {
    notices.emplace_back(
        "the input's pixel mask is not copied to this format; keep it, and give it with --mask");
  }
  if (metadata.geometry || !metadata.motors.empty()) {
    notices.emplace_back("the input's geometry and motor positions are not copied, so keep the original too");
  }
}

StackFile plan_output(const Arguments& arguments, const Input& input, Notices& notices) {
  const io::StackInfo& info = input.info();
  const auto text = arguments.last("chunks");
  std::vector<Index> chunks = text ? parse_extents(*text, "--chunks") : std::vector<Index>{};
  std::vector<Index> shape = input.scan_shape();
  if (chunks.size() == 3 && !shape.empty()) {
    notices.push_back(
        fmt::format("--chunks has three axes, so the scan of {} is written flat", extents_text(shape)));
    shape.clear();
  }
  if (shape.empty()) shape = {info.selected.size()};
  shape.push_back(info.shape.rows);
  shape.push_back(info.shape.columns);
  StackFile file = plan_stack_file(arguments, shape, info.type, notices);
  note_what_stays_behind(info.metadata, file.container, notices);
  if (!text) return file;

  if (chunks.size() != shape.size()) {
    throw Refused("--chunks {} does not fit a stack of {}; give one size for each axis", *text,
                  extents_text(shape));
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    file.chunk_shape[axis] = std::min(chunks[axis], shape[axis]);
  constexpr Index largest_chunk = 2'000'000'000;  // LZ4 and Blosc count in 31 bits.
  limits::product(file.chunk_shape, largest_chunk / size_of(file.type), "--chunks: a chunk's pixels");
  io::Layout{{"--chunks"}, file.shape, file.chunk_shape, file.type}.validate();
  const Blocks blocks(file);
  const Index needed = blocks.full_frames() * blocks.frame_bytes();
  if (blocks.full_frames() > 1 && needed > input.options().memory_bytes) {
    throw Refused(
        "--chunks {} makes each rank hold {} frames, which is {}; put fewer frames in a chunk, or raise "
        "--read-memory",
        *text, blocks.full_frames(), job::size_text(needed));
  }
  return file;
}

BlockOrder order_frames(Input& input, const Blocks& blocks) {
  std::vector<Index> frames = input.info().selected.list();
  const std::vector<bool> group_starts = input.stack().arrange(frames);
  for (Index& frame : frames) frame = input.position_of(frame);
  BlockOrder order =
      order_blocks(blocks, frames, group_starts, input.options().memory_bytes / blocks.frame_bytes());
  for (Index& frame : order.frames) frame = input.info().selected[frame];
  return order;
}

job::Farm farm_over(Input& input, const BlockOrder& order) {
  job::Farm farm;
  farm.work.todo = {{0, input.info().selected.size()}};
  farm.work.group_end = [&order](Index item) {
    return std::find(order.starts.begin() + item + 1, order.starts.end(), true) - order.starts.begin();
  };
  farm.describe = [&input, &order](Range items) {
    std::vector<Index> frames(order.frames.begin() + items.begin, order.frames.begin() + items.end);
    input.stack().arrange(frames);
    return input.stack().describe(frames);
  };
  farm.prefetch = [&input](ByteView task) { input.announce(task); };
  return farm;
}

}  // namespace

std::vector<Option> options() {
  std::vector<Option> table = stack_file_options();
  table.push_back(
      {"chunks", "A,B,C",
       "The chunk's size along each axis: frames (or each scan axis), rows, columns. Default: one frame."});
  for (Option& option : input_options()) table.push_back(std::move(option));
  return table;
}

std::string run_convert(mpi::Communicator& ranks, const Arguments& arguments, const job::Observer& observer) {
  const Stopwatch watch;
  Input input(ranks, arguments, observer);
  std::unique_ptr<results::StagedOutput> output;
  const auto [file, path] = ranks.from_root([&] {
    Notices notices;
    const StackFile planned = plan_output(arguments, input, notices);
    output = std::make_unique<results::StagedOutput>(planned.path, arguments.has("overwrite"), input.paths());
    for (const std::string& notice : notices) observer.notice(notice);
    return std::pair(planned, output->path());
  });

  const Blocks blocks(file);
  BlockOrder order;
  ranks.from_root([&] { order = order_frames(input, blocks); });
  BlockFiller filler(blocks);
  const auto produce = [&](Range, const PutChunk& put, const job::Pulse& pulse) {
    const PutChunk put_and_pulse = [&](Index chunk, ByteView pixels) {
      put(chunk, pixels);
      pulse();
    };
    const auto fill = [&](const io::Batch& batch) {
      for (std::size_t i = 0; i < batch.frames.size(); ++i) {
        const Index position = input.position_of(batch.numbers[i]);
        if (!io::copy_pixels(batch.frames[i], input.info().type, filler.room_for(position))) return;
        pulse();
        filler.filled(position, put_and_pulse);
      }
    };
    input.read_task(fill, pulse);
  };
  Index stored_bytes = 0;
  input.naming_bad_frames(ranks, [&, &file = file, &path = path] {
    stored_bytes = write_stack(
        ranks, file, path, {farm_over(input, order), produce, input.info().metadata.pixel_mask}, observer);
  });
  ranks.from_root([&] { output->commit(); });
  return summary(file, stored_bytes, watch.seconds());
}

}  // namespace ringfold::convert
