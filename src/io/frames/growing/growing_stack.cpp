#include "io/frames/growing/growing_stack.hpp"

#include <algorithm>

#include "base/failure.hpp"
#include "io/formats/inputs.hpp"
#include "io/frames/growing/bliss_scan.hpp"
#include "io/frames/growing/file_queue.hpp"
#include "io/frames/growing/stack_builder.hpp"

namespace ringfold::io {
namespace {

/// So long a numbered file is waited for after a later one has come.
constexpr double gap_wait_seconds = 30;
/// The same, where the files that are there would make up the count.
constexpr double short_gap_wait_seconds = 2;
/// After its last frame, a writer gets so long to add its motors and close the file.
constexpr double closing_seconds = 1;
/// A poll that finds very many files returns after so long, so that their rows can be made meanwhile.
constexpr double longest_poll_seconds = 0.5;

std::optional<Index> lesser(std::optional<Index> a, std::optional<Index> b) {
  return a && b ? std::min(a, b) : a ? a : b;
}

}  // namespace

class GrowingStack::State {
 public:
  State(const std::vector<std::string>& specs, const ReadOptions& options,
        const std::vector<WantedValues>& values, std::optional<Index> expected, std::optional<Index> most)
      : specs_(specs),
        options_(options),
        expected_(expected),
        most_(most),
        queue_(specs, options),
        bliss_(BlissScan::named_by(specs)),
        values_(values.begin(), values.end()) {}

  Growth poll(Notices& notices, bool is_last_look) {
    if (!builder && bliss_ && !follows_lima_) look_for_lima_files();
    if (is_last_look) queue_.refresh();
    const Stopwatch watch;
    // The first poll takes all that is there, since a run that is resumed keeps only the rows of those
    // frames.
    const bool is_first = !builder;
    while (take_frames(notices), open_next_file(is_last_look)) {
      if (!is_first && !is_last_look && watch.seconds() > longest_poll_seconds) break;
    }
    if (!queue_.passed_over().empty() && !std::exchange(has_said_gap_, true))
      notices.push_back(queue_.passed_over() + " has not come; going on with the files after it");
    Growth growth = measure(is_last_look);
    if (growth.count && growth.ready >= *growth.count) growth.has_ended = may_end(growth, is_last_look);
    growth.is_rearranged = queue_.is_rearranged() || (file_ && file_->is_rearranged());
    return growth;
  }

  void store_values() {
    for (const GrowingValues& values : values_)
      builder->state().values_so_far[values.wanted().spec] = values.series();
  }

  std::vector<std::string> taken_inputs() const {
    std::vector<std::string> inputs;
    for (const Address& address : std::span(queue_.taken()).first(builder->inputs().size()))
      inputs.push_back(address.text());
    return inputs;
  }

  std::optional<StackBuilder> builder;

 private:
  void look_for_lima_files() {
    const std::optional<std::string> pattern = bliss_->lima_files();
    if (!pattern) return;
    queue_ = FileQueue({*pattern}, options_);
    file_.reset();
    arrivals_.clear();
    follows_lima_ = true;
  }

  void take_frames(Notices& notices) {
    if (!file_) return;
    arrivals_ = std::move(arrivals_) + file_->poll();
    if (arrivals_.empty()) return;
    if (!builder) {
      Notices said;
      const auto failure =
          attempt([&] { builder.emplace(open_stack({file_->address().text()}, options_, {}, said)); });
      first_obstacle_ = failure ? failure->message : "";
      if (failure) return;
      std::erase_if(said,
                    [](const std::string& text) { return text.find(" is being written") != text.npos; });
      notices = std::move(notices) + said;
      announce_series();
    }
    builder->add(*file_, offset_, std::exchange(arrivals_, {}));
  }

  /// What the first file of a folder or a pattern says about them all.
  void announce_series() {
    if (queue_.is_fixed() || specs_.size() > 1 || follows_lima_) return;
    const std::string path = parse_address(specs_[0]).path;
    const bool is_folder = file_exists(path);
    if (!is_folder && !file_exists(directory_of(path))) return;
    if (file_->acquisition_frames() > 0) series_count_ = file_->acquisition_frames();
    counts_first_file_ = is_folder && file_->address().path.ends_with("_master.h5");
  }

  bool open_next_file(bool is_last_look) {
    const Index frames = file_ ? offset_ + file_->declared_frames() : 0;
    if (file_ && (!file_->is_complete() || !arrivals_.empty())) return false;
    const std::optional<Index> wanted = lesser(expected_, most_);
    if (wanted && frames >= *wanted) return false;
    const std::optional<Index> count = lesser(wanted, series_count_);
    const Index per_file = file_ ? file_->declared_frames() : 1;
    const bool would_be_enough = count && frames + queue_.waiting() * per_file >= *count;
    const std::optional<Address> next = queue_.next(is_last_look && (would_be_enough || !count) ? 0
                                                    : would_be_enough ? short_gap_wait_seconds
                                                                      : gap_wait_seconds);
    if (!next) return false;
    if (file_ && (counts_first_file_ || frames >= series_count_.value_or(INT64_MAX))) {
      counts_first_file_ = false;
      series_count_.reset();
    }
    offset_ = frames;
    file_.emplace(*next, options_);
    return true;
  }

  /// By the files' own word.
  std::optional<Index> count_of_files() {
    if (follows_lima_) return bliss_->final_count(options_);
    if (!file_ || !((queue_.is_fixed() && queue_.waiting() == 0) || counts_first_file_)) return series_count_;
    std::optional<Index> count = lesser(file_->final_count(), file_->announced());
    // One file of images may be added to, but of several that were named each is taken to be what it is.
    if (!count && offset_ > 0 && file_->is_complete()) count = file_->declared_frames();
    return count ? std::optional(offset_ + *count) : std::nullopt;
  }

  Growth measure(bool is_last_look) {
    Growth growth;
    growth.obstacle = !first_obstacle_.empty()         ? first_obstacle_
                      : file_ && !file_->is_complete() ? file_->obstacle()
                                                       : queue_.obstacle();
    growth.activity = (file_ ? file_->bytes_seen() : 0) + queue_.waiting() + std::ssize(queue_.taken());
    std::optional<Index> count = count_of_files();
    if (builder) {
      growth.whole = builder->whole_count();
      growth.extent = builder->frames();
      growth.activity += growth.whole;
      const std::vector<InputShare> scan =
          follows_lima_ ? std::vector<InputShare>{{bliss_->address(), {0, growth.extent}}}
                        : std::vector<InputShare>{};
      for (GrowingValues& values : values_) {
        const bool is_in_each_file = values.wanted().spec.starts_with("::") && !follows_lima_;
        values.poll(follows_lima_ ? scan : builder->inputs(),
                    builder->leading() >= lesser(expected_ ? expected_ : count, most_).value_or(INT64_MAX) ||
                        (is_in_each_file && !queue_.is_fixed() && file_->is_complete()),
                    is_last_look);
        growth.activity += values.count();
        count = lesser(count, values.final_count());
        if (values.count() < builder->leading()) growth.obstacle = values.obstacle();
        if (values.wanted().need != WantedValues::Need::at_the_end)
          growth.extent = std::min(growth.extent, values.count());
      }
      growth.lacks_frames = builder->leading() < builder->frames() || queue_.waiting() > 0 ||
                            file_->lacks_other_files() || (follows_lima_ && !count);
    }
    growth.count = lesser(expected_ ? expected_ : count, most_);
    growth.extent = std::min(growth.extent, growth.count.value_or(INT64_MAX));
    growth.ready = builder ? std::min(growth.extent, builder->leading()) : 0;
    return growth;
  }

  /// All frames are ready, and what is left to wait for are the things around them.
  bool may_end(Growth& growth, bool is_last_look) {
    if (is_last_look) return true;
    if (!since_all_ready_) {
      since_all_ready_.emplace();
      queue_.refresh();
      // A further file would show that the count was not of the whole series, which the next poll finds out.
      if (queue_.waiting() > 0 && !expected_) return false;
    }
    const auto lacks_values = [&](const GrowingValues& values) { return values.count() < growth.ready; };
    if (std::any_of(values_.begin(), values_.end(), lacks_values)) return false;
    if (follows_lima_ && !bliss_->final_count(options_)) {
      growth.obstacle = bliss_->address().text() + " has not ended";
      return false;
    }
    // A count that is also that of the one file may be of this file alone.
    const bool is_doubtful = !expected_ && series_count_ == growth.ready && offset_ == 0;
    return !(file_->has_writer() || is_doubtful) ||
           std::max(file_->quiet_seconds(), since_all_ready_->seconds()) >
               (is_doubtful ? 3 : 1) * closing_seconds;
  }

  std::vector<std::string> specs_;
  ReadOptions options_;
  std::optional<Index> expected_;
  std::optional<Index> most_;

  FileQueue queue_;
  std::optional<GrowingFile> file_;  ///< The last that was begun.
  Index offset_ = 0;                 ///< The frames of those before it.
  std::vector<Arrival> arrivals_;
  std::string first_obstacle_;
  std::optional<BlissScan> bliss_;
  bool follows_lima_ = false;
  std::vector<GrowingValues> values_;

  std::optional<Index> series_count_;
  bool counts_first_file_ = false;
  std::optional<Stopwatch> since_all_ready_;
  bool has_said_gap_ = false;
};

GrowingStack::GrowingStack(const std::vector<std::string>& specs, const ReadOptions& options,
                           const std::vector<WantedValues>& values, std::optional<Index> expected,
                           std::optional<Index> most)
    : state_(std::make_unique<State>(specs, options, values, expected, most)) {}
GrowingStack::GrowingStack(GrowingStack&&) noexcept = default;
GrowingStack& GrowingStack::operator=(GrowingStack&&) noexcept = default;
GrowingStack::~GrowingStack() = default;

Growth GrowingStack::poll(Notices& notices, bool is_last_look) { return state_->poll(notices, is_last_look); }
bool GrowingStack::is_whole(Index frame) const { return state_->builder && state_->builder->is_whole(frame); }
Stack GrowingStack::take_stack() { return state_->builder.value().take_stack(); }
std::vector<std::string> GrowingStack::taken_inputs() const { return state_->taken_inputs(); }

void GrowingStack::select(const Selection& selected) {
  state_->builder.value().state().info.selected = selected;
  state_->store_values();
}

}  // namespace ringfold::io
