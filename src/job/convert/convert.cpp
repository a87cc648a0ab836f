#include "job/convert/convert.hpp"

#include <cmath>

#include "base/text.hpp"
#include "io/config/validity.hpp"
#include "io/results/scan_map.hpp"
#include "job/convert/blocks.hpp"
#include "job/convert/write_stack.hpp"
#include "job/pass/opening.hpp"
#include "job/pass/stack_source.hpp"

namespace ringfold::convert {
namespace {

/// What the output has no place for.
void note_what_stays_behind(const io::Metadata& metadata, const StackToWrite& stack, Notices& notices) {
  if (metadata.geometry) notices.emplace_back("the input's geometry is not copied, so keep the original too");
  io::DeclaredInvalid lost = stack.invalid;
  if (stack.file.container == Container::nexus) lost = {{}, {}, lost.dummies, false, {}};
  if (lost != io::DeclaredInvalid{}) {
    config::FrameSource source{"the input", {}, stack.file.type};
    source.metadata.invalid = lost;
    notices.push_back(fmt::format(
        "the output cannot say that these are invalid, so give --dummy or --valid-range when you use it: {}",
        join(config::validity_rule({.range = Interval{-HUGE_VAL, HUGE_VAL}}, source, nullptr).reasons,
             ", ")));
  }
  if (metadata.pixel_mask && stack.file.container != Container::nexus)
    notices.emplace_back(
        "the input's pixel mask is not copied to this format; keep it, and give it with --mask");
}

void plan_output(const Conversion& conversion, const job::Inputs& inputs, StackToWrite& stack,
                 Notices& notices) {
  const io::StackInfo& info = inputs.info();
  if (!conversion.input.grid.empty())
    throw Refused("convert keeps every frame, so it takes no --grid; give that to integrate or reduce");
  stack.scan = job::find_scan(inputs, conversion.input, notices);
  results::Scan& scan = stack.scan.scan;
  if (stack.scan.is_loose) scan = {};
  // A map may end within its last line, but a stack has no place without a frame.
  if (!scan.shape.empty() && points_of(scan) != inputs.rows()) {
    throw Refused(
        "--scan-shape {} does not fit {} frames; give a shape with that product, or choose other --frames",
        extents_text(scan.shape, ","), inputs.rows());
  }
  if (conversion.storage.chunks.size() == 3 && !scan.shape.empty()) {
    notices.push_back(
        fmt::format("--chunks has three axes, so the scan of {} is written flat", extents_text(scan.shape)));
    scan = {};
  }
  if (scan.shape.empty()) scan.shape = {inputs.rows()};
  stack.file =
      plan_stack_file(conversion.output.path, conversion.storage,
                      scan.shape + std::vector{info.shape.rows, info.shape.columns}, info.type, notices);
  stack.file.zigzag = scan.zigzag;
  stack.pixel_mask = info.metadata.pixel_mask;
  stack.invalid = config::declared_for_type(info.metadata.invalid, info.type);
  note_what_stays_behind(info.metadata, stack, notices);
}

/// No task splits the frames that share the output's chunks; nor, where memory allows, those that share the
/// input's.
job::RowOrder order_rows(const job::Inputs& inputs, const StackToWrite& stack, Index memory_bytes) {
  const Blocks blocks(stack.file);
  const Index needed = blocks.full_frames() * blocks.frame_bytes();
  if (blocks.full_frames() > 1 && needed > memory_bytes) {
    throw Refused(
        "--chunks makes each rank hold {} frames, which is {}; put fewer frames in a chunk, or raise "
        "--read-memory",
        blocks.full_frames(), size_text(needed));
  }
  job::RowOrder read = inputs.order(std::array{Range{0, inputs.rows()}});
  for (Index& row : read.rows) row = point_of(stack.scan.scan, row);
  BlockOrder order = order_blocks(blocks, read.rows, read.group_starts, memory_bytes / blocks.frame_bytes());
  const io::Selection& selected = inputs.info().selected;
  for (Index& point : order.frames)
    point = selected[point_of(stack.scan.scan, point)];  // It is its own inverse.
  for (Index begin = 0, end = 1; end <= std::ssize(order.frames); ++end) {
    if (end < std::ssize(order.frames) && !order.starts[end]) continue;
    if (end - begin > 1) inputs.first().stack.arrange(std::span(order.frames).subspan(begin, end - begin));
    begin = end;
  }
  for (Index& frame : order.frames) frame = selected.position_of(frame);
  return {std::move(order.frames), std::move(order.starts)};
}

}  // namespace

job::Report run_convert(job::Team& team, const Conversion& conversion, const Observer& observer) {
  job::Report report;
  const Output& output = conversion.output;
  const io::ReadOptions read = job::read_options(conversion.input);
  team.timeout = output.stall_timeout;
  job::Inputs inputs;
  StackToWrite stack;
  team.from_root([&] {
    job::while_opening(team, conversion.input.paths, [&] {
      job::with_notices(observer, [&](Notices& notices) {
        inputs = job::open_inputs(conversion.input, false, output.skip_bad_frames, notices);
        plan_output(conversion, inputs, stack, notices);
      });
    });
    stack.destination = {.path = stack.file.path, .overwrite = output.overwrite, .inputs = inputs.files};
    job::check_report_path(output.report, stack.destination);
    stack.plan.order = order_rows(inputs, stack, read.memory_bytes);
    stack.plan.skip_bad_frames = output.skip_bad_frames;
  });
  job::StackSource source(inputs, read);
  write_stack(team, source, stack, observer, report);
  close_report(team, report, output.report);
  return report;
}

}  // namespace ringfold::convert
