#include "job/convert/input.hpp"

#include "base/limits.hpp"
#include "job/convert/stack_file.hpp"

namespace ringfold::convert {
namespace {

void refuse_gaps(const io::Stack& stack) {
  const std::vector<io::Gap> gaps = stack.gaps();
  if (gaps.empty()) return;
  throw Refused("{}; restore the data, or leave out frames {}:{} with --frames", gaps.front().cause,
                gaps.front().frames.begin, gaps.front().frames.end);
}

std::vector<Index> find_scan_shape(const Arguments& arguments, const io::StackInfo& info) {
  const auto text = arguments.last("scan-shape");
  if (!text) {
    const bool whole = info.selected.is_all_of(info.frames);
    return whole ? info.metadata.scan_shape : std::vector<Index>{};
  }
  std::vector<Index> shape = parse_extents(*text, "--scan-shape");
  limits::check(std::ssize(shape), limits::axes - 2, "--scan-shape: the axes");
  if (shape.size() < 2 ||
      limits::product(shape, limits::frames, "--scan-shape: the points") != info.selected.size()) {
    throw Refused(
        "--scan-shape {} does not fit {} frames; give two axes or more with that product, or choose other "
        "--frames",
        *text, info.selected.size());
  }
  return shape;
}

}  // namespace

std::vector<Option> input_options() {
  std::vector<Option> options = io::options();
  options.push_back(
      {"scan-shape", "A,B", "The frames are A lines of B points. Default: the input's own shape."});
  return options;
}

Input::Input(const mpi::Communicator& ranks, const Arguments& arguments, const job::Observer& observer)
    : options_(ranks.from_root([&] { return io::read_options(arguments); })),
      reader_(io::make_reader(options_)) {
  std::tie(info_, scan_shape_) = ranks.from_root([&] {
    if (arguments.positional.empty()) throw Refused("name the input");
    Notices notices;
    stack_ = std::make_unique<io::Stack>(
        io::open_stack(arguments.positional, io::read_options(arguments),
                       io::parse_slices(arguments.last("frames").value_or(":"), "--frames"), notices));
    for (const std::string& notice : notices) observer.notice(notice);
    refuse_gaps(*stack_);
    return std::pair(stack_->info(), find_scan_shape(arguments, stack_->info()));
  });
}

std::vector<std::string> Input::paths() const {
  std::vector<std::string> paths;
  for (const io::SourceFile& file : stack_->files()) paths.push_back(file.path);
  return paths;
}

void Input::read_task(const std::function<void(const io::Batch&)>& use, const job::Pulse& pulse) {
  for (io::Batch batch = reader_.next(); !batch.empty(); batch = reader_.next()) {
    use(batch);
    for (std::size_t i = 0; i < batch.frames.size(); ++i) {
      if (batch.frames[i].error.empty()) continue;
      bad_frame_ = {batch.numbers[i], batch.frames[i].error};
      throw Failed("frame {}: {}", batch.numbers[i], batch.frames[i].error);
    }
    pulse();
  }
}

void Input::naming_bad_frames(const mpi::Communicator& ranks, const std::function<void()>& farm) {
  const std::optional<mpi::Failure> failure = mpi::attempt(farm);
  if (!failure) return;
  const auto bad_frames = ranks.gather(bad_frame_);
  ranks.from_root([&] {
    for (const auto& bad : bad_frames) {
      if (!bad) continue;
      throw Failed("{}: {}; restore the data, or leave it out with --frames", stack_->name_frame(bad->first),
                   bad->second);
    }
  });
  failure->raise();
}

}  // namespace ringfold::convert
