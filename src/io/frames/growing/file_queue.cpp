#include "io/frames/growing/file_queue.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "io/formats/folder.hpp"
#include "io/formats/inputs.hpp"

namespace ringfold::io {
namespace {

/// A folder whose changes were all foreseen is listed once, when it has been quiet for so long.
constexpr double relisting_seconds = 5;
/// Until two files have shown how the numbers run, a gap is waited at for no longer than this.
constexpr double first_gap_seconds = 2;
/// Likewise for the files before the first, where that is not number 0 or 1.
constexpr double first_file_seconds = 0.5;

constexpr const char* digits = "0123456789";

bool has_wildcard(const std::string& path) { return path.find_first_of("*?[{") != std::string::npos; }

struct NumberedName {
  std::string before;
  std::string number;
  std::string after;

  Index value() const { return to_integer(number).value_or(-1); }
  std::string plus(Index step) const {
    return fmt::format("{}{:0{}}{}", before, value() + step, number.size(), after);
  }
  /// -1 where the path is not of this series.
  Index value_in(const std::string& path) const {
    if (path.size() <= before.size() + after.size() || !path.starts_with(before) || !path.ends_with(after))
      return -1;
    return to_integer(path.substr(before.size(), path.size() - before.size() - after.size())).value_or(-1);
  }
};

/// By the number in which the path differs from `earlier`, or else by the last in the file's name.
std::optional<NumberedName> numbered_name(const std::string& path, const std::string& earlier) {
  const auto around = [&](std::size_t place) -> std::optional<NumberedName> {
    if (place >= path.size() || std::isdigit(static_cast<unsigned char>(path[place])) == 0) return {};
    const std::size_t begin = path.find_last_not_of(digits, place) + 1;
    const std::size_t end = std::min(path.find_first_not_of(digits, place), path.size());
    if (end - begin > 15) return {};
    return NumberedName{path.substr(0, begin), path.substr(begin, end - begin), path.substr(end)};
  };
  auto name =
      around(std::mismatch(path.begin(), path.end(), earlier.begin(), earlier.end()).first - path.begin());
  if (name && name->value_in(earlier) >= 0) return name;
  const std::string plain = unpacked_name(path);
  const std::string extension = extension_of(plain);
  const bool counts_in_extension = extension.size() > 1 && to_integer(extension.substr(1));
  const std::size_t last =
      plain.find_last_of(digits, plain.size() - (counts_in_extension ? 0 : extension.size()));
  return last + file_name_of(path).size() >= path.size() ? around(last) : std::nullopt;
}

std::string folder_to_watch(const std::string& spec) {
  const std::string path = parse_address(spec).path;
  return has_wildcard(path) && !file_exists(path) ? directory_of(path) : path;
}

}  // namespace

FileQueue::FileQueue(std::vector<std::string> specs, const ReadOptions& options)
    : specs_(std::move(specs)), options_(options), folder_(folder_to_watch(specs_.back())) {
  if (const std::string path = parse_address(specs_.back()).path; path != folder_.path()) pattern_ = path;
}

void FileQueue::refresh() {
  if (is_fixed_) return;
  has_unexplained_change_ = has_unlisted_change_ = false;
  std::vector<Address> all;
  bool are_named = true;
  std::optional<Failure> failure;
  ration_.spend([&] {
    failure = attempt([&] {
      Notices said_at_the_end;
      for (const std::string& spec : specs_) {
        const std::string path = parse_address(spec).path;
        if (!has_wildcard(path) && !file_exists(path.substr(path.starts_with('@') ? 1 : 0)))
          throw Refused("{} does not exist", path);
        are_named &= !is_folder_or_pattern(spec);
        all = std::move(all) + expand_input(spec, options_, said_at_the_end);
      }
    });
  });
  obstacle_ = failure ? failure->message : "";
  is_fixed_ = are_named && !failure;
  const auto [lost, first_new] = std::mismatch(taken_.begin(), taken_.end(), all.begin(), all.end());
  if (lost == taken_.end()) return queue_.assign(first_new, all.end());
  if (!file_exists(lost->path))
    throw Failed(
        "{} was removed while it was being followed; restore it, and run the job again with --resume",
        lost->path);
  is_rearranged_ |= !failure;
}

bool FileQueue::is_worth_listing(bool folder_has_changed) {
  has_unexplained_change_ |= folder_has_changed && !has_unlisted_change_;
  const bool is_blind = !folder_.status() || specs_.size() > 1;
  const bool has_settled = has_unlisted_change_ && folder_.quiet_seconds() > relisting_seconds;
  // Until the names have shown a rule, only a listing finds the next file.
  const bool is_urgent = has_unexplained_change_ && std::ssize(taken_) < 2;
  return is_urgent || ((has_unexplained_change_ || is_blind || has_settled) && ration_.is_due());
}

std::optional<Address> FileQueue::next(double gap_seconds) {
  if (!is_fixed_ && (queue_.empty() || after_gap_)) {
    const FileStatus before = folder_.status().value_or(FileStatus{});
    const bool may_have_changed = folder_.poll();
    const bool has_changed = before.modified_ns != folder_.status().value_or(FileStatus{}).modified_ns;
    if (!foreseen_.empty() && file_exists(foreseen_)) {
      if (queue_.empty() || queue_.front().path != foreseen_)
        queue_.push_front({foreseen_, taken_.back().dataset});
      has_unlisted_change_ = true;
    } else {
      has_unexplained_change_ |= has_changed;
      if (is_worth_listing(may_have_changed)) refresh();
    }
  }
  if (queue_.empty() || is_rearranged_ || (!is_fixed_ && must_wait_at_gap(gap_seconds))) return {};
  take(queue_.front());
  queue_.pop_front();
  return taken_.back();
}

bool FileQueue::must_wait_at_gap(double gap_seconds) {
  const std::string path = queue_.front().path;
  const auto name = numbered_name(path, foreseen_);
  const bool is_gap = taken_.empty() ? name && name->value() > 1
                                     : name && counts_by_one_ && name->value_in(foreseen_) >= 0 &&
                                           name->value_in(foreseen_) < name->value();
  const bool has_waited = after_gap_ && after_gap_->path() == path;
  if (is_gap && !has_waited) after_gap_.emplace(path);
  const double longest = taken_.empty()       ? first_file_seconds
                         : taken_.size() == 1 ? first_gap_seconds
                                              : gap_seconds;
  if (is_gap && after_gap_->quiet_seconds() < std::min(longest, gap_seconds)) {
    obstacle_ =
        fmt::format("{} has not come, though {} has", taken_.empty() ? name->plus(-1) : foreseen_, path);
    return true;
  }
  after_gap_.reset();
  if (!is_gap) return false;
  if (has_waited) refresh();
  if (queue_.empty() || queue_.front().path != path || is_rearranged_) return true;
  if (taken_.size() > 1 && passed_over_.empty()) passed_over_ = foreseen_;
  return false;
}

void FileQueue::take(const Address& address) {
  const std::string earlier = taken_.empty() ? "" : taken_.back().path;
  taken_.push_back(address);
  obstacle_.clear();
  foreseen_.clear();
  const auto name = numbered_name(address.path, earlier);
  if (!name || is_fixed_) return;
  if (const Index before = name->value_in(earlier); before >= 0) counts_by_one_ = name->value() == before + 1;
  foreseen_ = name->plus(1);
  const bool is_in_reach =
      pattern_.empty()
          ? directory_of(foreseen_) == directory_of(address.path) && is_folder_or_pattern(specs_.back())
          : ::fnmatch(pattern_.c_str(), foreseen_.c_str(), FNM_PATHNAME) == 0;
  if (!is_in_reach || specs_.size() > 1) foreseen_.clear();
}

}  // namespace ringfold::io
