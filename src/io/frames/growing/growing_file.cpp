#include "io/frames/growing/growing_file.hpp"

#include <algorithm>
#include <set>

#include "base/failure.hpp"
#include "io/formats/inputs.hpp"

namespace ringfold::io {
namespace {

/// A writer that opens its file anew for each frame is expected back within this.
constexpr double reopening_seconds = 3;
/// At each poll, so many of the first awaited files are looked at, and so many of the others in turn.
constexpr std::size_t files_per_poll = 4;
/// Every format is recognised by so many bytes.
constexpr Index head_bytes = 4096;

}  // namespace

GrowingFile::GrowingFile(const Address& address, const ReadOptions& options)
    : address_(address), options_(options), file_(address.path) {
  constexpr std::string_view ending = "_master.h5";
  if (address.path.ends_with(ending))
    await({address.path.substr(0, address.path.size() - ending.size()) + "_data_000001.h5"});
}

std::vector<Arrival> GrowingFile::poll() {
  std::vector<Arrival> arrivals;
  if (is_worth_a_look()) ration_.spend([&] { look(arrivals); });
  return arrivals;
}

bool GrowingFile::is_worth_a_look() {
  bool has_changed = file_.poll();
  for (std::size_t i = 0; i < std::min(awaited_.size(), 2 * files_per_poll); ++i) {
    WatchedFile& file =
        awaited_[i < files_per_poll ? i
                                    : files_per_poll + next_awaited_++ % (awaited_.size() - files_per_poll)];
    has_changed |= file.poll() && !is_being_copied(file, signs_of_file(file.path()));
  }
  return has_changed || awaits_quiet_ || (!is_complete() && ration_.is_due());
}

void GrowingFile::look(std::vector<Arrival>& arrivals) {
  const std::string& path = address_.path;
  const FileStatus status = file_.status().value_or(FileStatus{});
  if (whole_count_ > 0 && !file_.status())
    throw Failed(
        "{} was removed while it was being followed; restore it, and run the job again with --resume", path);
  if (status.is_directory)
    throw Refused("{} does not tell which of its frames have been written; integrate it without --follow",
                  path);
  file_signs_ = signs_of_file(path);
  was_swmr_ |= file_signs_.is_swmr;
  awaits_quiet_ = false;
  const Index count_before = whole_count_;

  Contents contents;
  Notices said_by_the_stack;
  auto failure = attempt([&] {
    if (is_being_copied(file_, file_signs_)) throw Refused("{} is only partly copied", path);
    ReadOptions options = options_;
    options.frames_only = can_reopen_lightly_;
    contents = open_input(can_reopen_lightly_ ? Address{path, contents_.dataset} : address_, options,
                          said_by_the_stack);
    if (can_reopen_lightly_) contents.dataset = contents_.dataset;
    if (file_signs_.is_hdf5) signs_ = signs_of_dataset({path, contents.dataset});
  });
  // An HDF5 file may lose spare room when it is closed.
  const auto has_last_frame = [&] {
    const std::vector<Segment> last = select(contents.segments, last_taken_.frame, 1, 1);
    return !failure && file_signs_.is_hdf5 && !last.empty() &&
           WholeFrames(file_, {}, contents, options_).head_of(last[0]).frames == 1;
  };
  if (whole_count_ > 0 && ((status.size < last_status_.size && !has_last_frame()) ||
                           (!failure && contents.frames() <= last_taken_.frame))) {
    throw Failed(
        "{} has shrunk while it was being followed, and may have lost frames that were integrated; restore "
        "it "
        "and add --resume, or start again with --overwrite",
        path);
  }
  if (failure && status.size >= head_bytes && !is_being_copied(file_, file_signs_) &&
      file_.quiet_seconds() > reopening_seconds)
    format_of(path, options_);

  if (!failure && whole_count_ > 0)
    is_rearranged_ |=
        !status.same_file(last_status_) || landmark_of(contents.segments, last_taken_.frame) != last_taken_;
  if (!failure && !is_rearranged_) failure = attempt([&] { take_new_frames(contents, arrivals); });
  is_readable_ = !failure;
  if (failure) obstacle_ = failure->message;
  if (whole_count_ > count_before) {
    is_reopened_ |= was_closed_ && !lacks_other_files_;
    last_status_ = status;
  }
  was_closed_ |= is_readable_ && whole_count_ > 0 && !file_signs_.is_open;
}

GrowingFile::Landmark GrowingFile::landmark_of(const std::vector<Segment>& segments, Index frame) {
  const std::vector<Segment> one = select(segments, frame, 1, 1);
  if (one.empty() || one[0].pieces.empty()) return {};
  return {frame, one[0].pieces[0].array->layout().address, one[0].pieces[0].first};
}

void GrowingFile::take_new_frames(const Contents& contents, std::vector<Arrival>& arrivals) {
  if (whole_count_ == 0) {
    const bool is_plain =
        std::all_of(contents.segments.begin(), contents.segments.end(), [](const Segment& one) {
          return one.pieces.empty() || one.pieces[0].array->layout().shape.size() == 3;
        });
    // Masks and motors are not read again. Only a full opening applies channels and brackets.
    can_reopen_lightly_ =
        file_signs_.is_hdf5 && is_plain && contents.frames() > 0 && !address_.dataset.ends_with(']');
    contents_ = {contents.format, contents.shape, contents.type, {}, {}, {}, contents.dataset};
    contents_.skipped_frames = contents.skipped_frames;
  }
  WholeFrames judge(file_, file_signs_, contents, options_);
  if (whole_count_ == 0) first_status_ = judge.status_of(address_.path);
  whole_.resize(contents.frames());
  obstacle_.clear();
  std::vector<std::string> awaited;
  Index end = 0;
  for (const Segment& segment : contents.segments) {
    const Index begin = std::exchange(end, end + segment.frames);
    Index first = std::max(begin, leading_);
    while (first < end && whole_[first]) ++first;
    if (first >= end) continue;
    const Index open_end =
        first > last_taken_.frame
            ? end
            : std::find(whole_.begin() + first, whole_.begin() + end, true) - whole_.begin();
    Arrival arrival{first, judge.head_of(part_of(segment, first - begin, 1, open_end - first)), {}};
    const Index arrived_end = first + arrival.segment.frames;
    if (arrived_end < end) {
      if (obstacle_.empty()) obstacle_ = judge.obstacle();
      if (!segment.missing_file.empty()) awaited.push_back(segment.missing_file);
      for (const Piece& piece : segment.pieces) awaited.push_back(piece.array->layout().address.path);
    }
    if (arrived_end == first) continue;
    for (const Piece& piece : segment.pieces)
      arrival.files.push_back(judge.status_of(piece.array->layout().address.path));
    std::fill(whole_.begin() + first, whole_.begin() + arrived_end, true);
    whole_count_ += arrived_end - first;
    if (arrived_end > last_taken_.frame) {
      last_taken_ = landmark_of({segment}, arrived_end - 1 - begin);
      last_taken_.frame = arrived_end - 1;
    }
    arrivals.push_back(std::move(arrival));
  }
  while (leading_ < declared_frames() && whole_[leading_]) ++leading_;
  awaits_quiet_ = judge.awaits_quiet();
  await(awaited);
  lacks_other_files_ = !awaited_.empty();
}

void GrowingFile::await(const std::vector<std::string>& paths) {
  std::map<std::string, WatchedFile> known;
  for (WatchedFile& file : awaited_) known.emplace(file.path(), file);
  awaited_.clear();
  std::set<std::string> listed{address_.path};
  for (const std::string& path : paths) {
    if (!listed.insert(path).second) continue;
    const auto old = known.find(path);
    awaited_.push_back(old != known.end() ? old->second : WatchedFile(path));
  }
}

bool GrowingFile::is_complete() const {
  const bool may_gain = signs_.can_grow && file_signs_.is_open && !signs_.has_end_time;
  return is_readable_ && leading_ > 0 && leading_ == declared_frames() && !may_gain;
}

std::optional<Index> GrowingFile::announced() const {
  if (!file_signs_.is_hdf5 || declared_frames() == 0 || (signs_.can_grow && !lacks_other_files_)) return {};
  return declared_frames();
}

std::optional<Index> GrowingFile::final_count() const {
  if (!file_signs_.is_hdf5 || !is_readable_ || lacks_other_files_ || leading_ == 0 || awaits_quiet_)
    return {};
  const bool is_left =
      !file_signs_.is_open && !is_reopened_ && (was_swmr_ || file_.quiet_seconds() > reopening_seconds);
  const bool has_ended = signs_.has_end_time && (!file_signs_.is_open || leading_ == declared_frames());
  return has_ended || (is_left && signs_.can_grow) ? std::optional(leading_) : std::nullopt;
}

Index GrowingFile::bytes_seen() const {
  Index bytes = file_.status().value_or(FileStatus{}).size;
  for (const WatchedFile& file : std::span(awaited_).first(std::min(awaited_.size(), files_per_poll)))
    bytes += file.status().value_or(FileStatus{}).size;
  return bytes;
}

}  // namespace ringfold::io
