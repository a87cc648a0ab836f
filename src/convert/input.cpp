#include "convert/input.hpp"

#include "base/limits.hpp"
#include "convert/stack_file.hpp"

namespace ringfold::convert {
namespace {

void refuse_gaps(const source::Stack& stack) {
  const std::vector<source::Gap> gaps = stack.gaps();
  if (gaps.empty()) return;
  throw Refused(gaps.front().cause, "; restore the data, or leave out frames ", gaps.front().frames.begin,
                ":", gaps.front().frames.end, " with --frames");
}

std::vector<Index> find_scan_shape(const Arguments& arguments, const source::StackInfo& info) {
  const auto text = arguments.last("scan-shape");
  if (!text) {
    const bool whole = info.selected.step == 1 && info.selected.count == info.frames;
    return whole ? info.metadata.scan_shape : std::vector<Index>{};
  }
  std::vector<Index> shape = parse_extents(*text, "--scan-shape");
  limits::check(std::ssize(shape), limits::axes - 2, "--scan-shape: the axes");
  if (shape.size() < 2 ||
      limits::product(shape, limits::frames, "--scan-shape: the points") != info.selected.count) {
    throw Refused("--scan-shape ", *text, " does not fit ", info.selected.count,
                  " frames; give two axes or more with that product, or choose other --frames");
  }
  return shape;
}

}  // namespace

std::vector<Option> input_options() {
  std::vector<Option> options = source::options();
  options.push_back(
      {"scan-shape", "A,B", "The frames are A lines of B points. Default: the input's own shape."});
  return options;
}

Input::Input(const comm::Communicator& ranks, const Arguments& arguments, const run::Observer& observer)
    : options_(ranks.from_root([&] { return source::read_options(arguments); })),
      reader_(source::make_reader(options_)) {
  std::tie(info_, scan_shape_) = ranks.from_root([&] {
    if (arguments.positional.empty()) throw Refused("name the input");
    Notices notices;
    stack_ = std::make_unique<source::Stack>(source::open_stack(arguments.positional, arguments, notices));
    for (const std::string& notice : notices) observer.notice(notice);
    refuse_gaps(*stack_);
    return std::pair(stack_->info(), find_scan_shape(arguments, stack_->info()));
  });
}

std::vector<std::string> Input::paths() const {
  std::vector<std::string> paths;
  for (const source::SourceFile& file : stack_->files()) paths.push_back(file.path);
  return paths;
}

void Input::read_task(const std::function<void(const stack::Batch&)>& use, const run::Pulse& pulse) {
  for (stack::Batch batch = reader_.next(); !batch.empty(); batch = reader_.next()) {
    use(batch);
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      if (batch.frames[i].error.empty()) continue;
      bad_frame_ = {batch.numbers[i], batch.frames[i].error};
      throw Error("frame ", batch.numbers[i], ": ", batch.frames[i].error);
    }
    pulse();
  }
}

void Input::naming_bad_frames(const comm::Communicator& ranks, const std::function<void()>& farm) {
  const std::optional<comm::Failure> failure = comm::attempt(farm);
  if (!failure) return;
  const auto bad_frames = ranks.gather(bad_frame_);
  ranks.from_root([&] {
    for (const auto& bad : bad_frames) {
      if (!bad) continue;
      throw Error(stack_->name_frame(bad->first), ": ", bad->second,
                  "; restore the data, or leave it out with --frames");
    }
  });
  failure->raise();
}

}  // namespace ringfold::convert
