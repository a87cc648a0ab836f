#include "job/follow/arrivals.hpp"

#include <thread>

#include "base/text.hpp"

namespace ringfold::job {
namespace {

/// The frame before which the slices end, if they do.
std::optional<Index> end_of_slices(std::span<const Slice> slices) {
  std::optional<Index> end = 0;
  for (const Slice& slice : slices) {
    if (!end || slice.step < 1 || slice.start.value_or(0) < *end ||
        slice.stop.value_or(INT64_MAX) <= slice.start.value_or(0)) {
      throw Refused(
          "with --follow, --frames must count upwards from the start, which {} does not; change it, or wait "
          "for the end",
          io::slices_text(slices));
    }
    end = slice.stop;
  }
  return slices.empty() ? std::nullopt : end;
}

std::vector<io::WantedValues> wanted_values(const Input& input) {
  using Need = io::WantedValues::Need;
  std::vector<io::WantedValues> wanted;
  const auto add = [&](const std::vector<std::string>& specs, Need need) {
    for (const std::string& spec : specs) {
      const auto is_it = [&](const io::WantedValues& other) { return other.spec == spec; };
      if (!spec.empty() && std::none_of(wanted.begin(), wanted.end(), is_it)) wanted.push_back({spec, need});
    }
  };
  add(input.monitors + std::vector{input.motion.energy}, Need::above_zero);
  add(input.motion.positions, Need::for_the_row);
  add(input.copies, Need::at_the_end);
  return wanted;
}

void expect_fixed_axes(const Integration& job) {
  const auto has_range = [](const OutputSetup& output) { return output.radial_range.has_value(); };
  if (job.input.motion == Motion{} ||
      std::all_of(job.setup.outputs.begin(), job.setup.outputs.end(), has_range))
    return;
  throw Refused(
      "with --follow, the axis cannot be taken from energies or positions that are still to come; give "
      "--radial-range");
}

void join_growth(io::Growth& all, const io::Growth& one) {
  if (one.ready < all.ready || all.obstacle.empty()) all.obstacle = one.obstacle;
  all.ready = std::min(all.ready, one.ready);
  all.extent = std::min(all.extent, one.extent);
  all.whole += one.whole;
  all.count = std::max(all.count, one.count);
  all.has_ended &= one.has_ended && all.ready == all.count;
  all.lacks_frames |= one.lacks_frames;
  all.is_rearranged |= one.is_rearranged;
  all.activity += one.activity;
}

}  // namespace

Arrivals::Arrivals(const Integration& job)
    : input_(job.input),
      multi_geometry_(job.setup.multi_geometry),
      skip_bad_frames_(job.output.skip_bad_frames) {
  if (input_.paths.empty()) throw Refused("name an input file");
  expect_fixed_axes(job);
  for (std::size_t k = 0; k < (multi_geometry_ ? input_.paths.size() : 1); ++k) {
    stacks_.emplace_back(multi_geometry_ ? std::vector{input_.paths[k]} : input_.paths, read_options(input_),
                         wanted_values(input_), job.following.expect, end_of_slices(input_.frames));
  }
}

const io::Growth& Arrivals::poll(Notices& notices, bool is_last_look) {
  growth_ = stacks_[0].poll(notices, is_last_look);
  for (io::GrowingStack& stack : std::span(stacks_).subspan(1))
    join_growth(growth_, stack.poll(notices, is_last_look));
  if (std::exchange(selected_extent_, growth_.extent) != growth_.extent)
    selected_ = selected_among(growth_.extent);
  return growth_;
}

io::Selection Arrivals::selected_among(Index frames) const {
  std::vector<Slice> begun = input_.frames;
  std::erase_if(begun, [&](const Slice& slice) { return slice.start.value_or(0) >= frames; });
  return begun.empty() && !input_.frames.empty() ? io::Selection() : io::Selection(begun, frames);
}

Index Arrivals::rows() const { return input_.sum_frames < 1 ? 0 : selected_.size() / input_.sum_frames; }

bool Arrivals::is_ready(Index row) const {
  for (Index place = (row + 1) * input_.sum_frames - 1; place >= row * input_.sum_frames; --place) {
    const Index frame = selected_[place];
    if (frame < growth_.ready) break;
    const auto has_it = [&](const io::GrowingStack& stack) { return stack.is_whole(frame); };
    if (!std::all_of(stacks_.begin(), stacks_.end(), has_it)) return false;
  }
  return true;
}

Inputs Arrivals::take_inputs(Notices& notices) {
  Inputs inputs;
  inputs.is_growing = true;
  for (io::GrowingStack& stack : stacks_) inputs.detectors.push_back({stack.take_stack(), {}});
  extend(inputs, notices);
  list_files(inputs, input_);
  return inputs;
}

void Arrivals::extend(Inputs& inputs, Notices& notices) {
  for (io::GrowingStack& stack : stacks_) stack.select(selected_.first(rows() * input_.sum_frames));
  form_rows(inputs, input_, notices);
}

Inputs Arrivals::final_inputs(Notices& notices) const {
  // A file that its writer is flushing may be unreadable for a moment.
  constexpr int tries = 3;
  Inputs inputs;
  Notices said;
  const auto open = [&](const Input& input) {
    said.clear();
    return attempt(
        [&] { inputs = open_inputs(input, multi_geometry_, skip_bad_frames_, said, growth_.ready); });
  };
  std::optional<Failure> failure = open(input_);
  for (int tried = 1; failure && tried < tries; ++tried) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    failure = open(input_);
  }
  if (failure && !multi_geometry_) {
    Input whole_files = input_;
    whole_files.paths = stacks_[0].taken_inputs();
    if (!open(whole_files)) failure.reset();
  }
  notices = std::move(notices) + said;
  if (failure) failure->raise();
  if (inputs.frames_per_detector() < selected_among(growth_.ready).size()) {
    throw Failed("{} has shrunk from {} to {} while it was being followed; restore it, and add --resume",
                 input_.paths[0], counted(growth_.ready, "frame"), inputs.info().frames);
  }
  return inputs;
}

}  // namespace ringfold::job
