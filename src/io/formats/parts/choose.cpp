#include "io/formats/parts/choose.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::io {
namespace {

using Role = FoundArray::Role;
using FoundArrays = std::vector<FoundArray>;

bool is_correction_word(const std::string& word) {
  static const std::set<std::string> words{
      "background", "bkg",   "dark",      "darkcurrent", "darkfield",  "darks",     "efficiency", "error",
      "errors",     "flat",  "flatfield", "flatfields",  "flats",      "gain",      "gainmap",    "lut",
      "mask",       "masks", "matrix",    "orientation", "pedestal",   "pixelmask", "table",      "thumbnail",
      "timestamp",  "ub",    "variance",  "white",       "whitefield", "whites"};
  return words.contains(word);
}

bool is_word_for_frames(const std::string& word) {
  static const std::set<std::string> words{"data", "frame", "frames", "image", "images", "img", "stack"};
  return words.contains(word);
}

/// Nothing but words for frames: "data", "image_stack".
bool is_named_as_frames(const std::string& path) {
  const auto words = words_of(path.substr(path.rfind('/') + 1));
  return !words.empty() && std::ranges::all_of(words, is_word_for_frames);
}

/// Groups are also named after samples and detectors ("flat_panel"), so every word must fit.
bool is_group_of_corrections(const std::string& name) {
  static const std::set<std::string> neutral{"after",  "before", "current", "field",
                                             "fields", "pixel",  "post",    "pre"};
  const auto words = words_of(name);
  return std::ranges::any_of(words, is_correction_word) && std::ranges::all_of(words, [](const auto& word) {
           return is_correction_word(word) || is_word_for_frames(word) || neutral.contains(word);
         });
}

bool is_stack(const FoundArray& array) { return array.shape.size() > 2; }

/// Positions, time stamps and matrices have a few columns.
bool is_table(const FoundArray& array) {
  const auto is_short = [](Index extent) { return extent > 0 && extent <= 6; };
  return is_short(array.shape.back()) || (!is_stack(array) && is_short(array.shape.front()));
}

bool could_be_frames(const FoundArray& array) {
  if (array.role == Role::other) return false;
  if (array.role == Role::unknown) return !is_table(array) && !is_named_as_correction(array.name);
  return array.shape.back() != 1 && (is_stack(array) || array.role == Role::signal || !is_table(array));
}

FoundArrays only(const FoundArrays& arrays, const auto& is_wanted) {
  FoundArrays kept;
  std::ranges::copy_if(arrays, std::back_inserter(kept), is_wanted);
  return kept;
}

/// The arrays that have the best claim to be the frames.
FoundArrays best_of(const FoundArrays& arrays) {
  const FoundArrays stacks = only(arrays, is_stack);
  const auto is_declared = [](const FoundArray& array) { return array.role >= Role::data; };
  const auto is_signal = [](const FoundArray& array) { return array.role == Role::signal; };
  for (const FoundArrays& best : {only(stacks, is_declared), only(arrays, is_signal)}) {
    if (!best.empty()) return best;
  }
  if (stacks.empty()) return std::ranges::any_of(arrays, is_declared) ? only(arrays, is_declared) : arrays;
  // An image that is called the data has as good a claim as a stack that is not.
  const bool has_named_stack =
      std::ranges::any_of(stacks, [](const FoundArray& array) { return is_named_as_frames(array.name); });
  return only(arrays, [&](const FoundArray& array) {
    return is_stack(array) || is_declared(array) || (!has_named_stack && is_named_as_frames(array.name));
  });
}

}  // namespace

std::vector<std::string> words_of(const std::string& name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  std::string spaced;
  char previous = ' ';
  for (const char c : name) {
    const bool is_upper = c >= 'A' && c <= 'Z';
    if (is_upper && is_lower(previous)) spaced += ' ';
    spaced += is_upper || is_lower(c) ? c : ' ';
    previous = c;
  }
  std::vector<std::string> words = split(lower_case(spaced), ' ');
  std::erase(words, "");
  return words;
}

bool is_named_as_correction(const std::string& path) {
  const std::vector<std::string> names = split(path, '/');
  const auto words = words_of(names.back());
  const bool is_corrected = std::ranges::any_of(
      words, [](const std::string& word) { return word == "corrected" || word == "subtracted"; });
  return (std::ranges::any_of(words, is_correction_word) && !is_corrected) ||
         std::ranges::any_of(names, is_group_of_corrections);
}

FoundArray choose_array(const std::string& path, const FoundArrays& arrays, const ReadOptions& options,
                        Notices& notices, std::vector<std::string>& revisions) {
  if (arrays.empty()) throw Refused("{} holds no array with two axes or more; check the path", path);
  const FoundArrays possible = only(arrays, could_be_frames);
  FoundArrays best = best_of(possible);
  // Nothing else could be meant by a file's only array, even if its frames are small.
  const FoundArray& first = arrays.front();
  if (arrays.size() == 1 && is_stack(first) && first.shape.back() > 3 && first.role != Role::other &&
      !is_named_as_correction(first.name))
    best = arrays;
  if (best.empty() && options.frames_only) {
    best = best_of(arrays);
  } else if (!best.empty() && best.front().role != Role::signal &&
             (options.frames_only || (best.front().role == Role::unknown && is_stack(best.front())))) {
    // Names alone do not settle it between two stacks; and for a correction, the darks may be what is meant.
    std::ranges::copy_if(arrays, std::back_inserter(best), [](const FoundArray& array) {
      return is_stack(array) && !is_table(array) && array.role != Role::other && !could_be_frames(array);
    });
  }
  if (best.empty()) {
    throw Refused(
        "{} holds no frames, only what seem to be darks, flats, masks, spectra or tables; if one of them is "
        "what you want, name it:{}",
        path, list_addresses(path, arrays));
  }
  if (best.size() > 1 && !best.front().name.starts_with('/')) {
    std::vector<std::string> names;
    for (const FoundArray& array : best) names.push_back(array.name);
    throw Refused("{} holds several arrays that could be the frames: {}; name one, as in {}::NAME", path,
                  list_arrays(names), path);
  }
  if (best.size() > 1) {
    throw Refused("{} holds {} datasets that could be the frames; name one:{}", path, best.size(),
                  list_addresses(path, best));
  }
  std::vector<std::string> others;
  for (const FoundArray& array : best.front().role >= Role::data ? possible : arrays) {
    if (array.name != best.front().name) others.push_back(array.name);
  }
  if (!others.empty()) {
    notices.push_back(fmt::format("using {}::{}, and not {}; write {}::NAME to choose", path,
                                  best.front().name, list_arrays(others), path));
  }
  if (!is_stack(best.front()) && std::ranges::any_of(arrays, is_stack))
    revisions.push_back(fmt::format("the frames are the image {}, not a stack beside it", best.front().name));
  return best.front();
}

FoundArray named_array(std::string name, std::vector<Index> shape) {
  const bool is_data = (name == "data" || name.ends_with("/data")) && !is_named_as_correction(name);
  return {std::move(name), std::move(shape), is_data ? Role::data : Role::unknown};
}

std::string list_arrays(const std::vector<std::string>& names) {
  constexpr std::size_t most = 12;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(most, names.size()); ++i) shown.push_back(in_quotes(names[i]));
  if (names.size() > most) shown.push_back(fmt::format("and {} more", names.size() - most));
  return shown.empty() ? "none" : join(shown, ", ");
}

std::string list_addresses(const std::string& path, const FoundArrays& arrays) {
  constexpr std::size_t most = 20;
  std::string list;
  for (const FoundArray& array : std::span(arrays).first(std::min(arrays.size(), most))) {
    std::vector<std::string> extents;
    for (const Index extent : array.shape) extents.push_back(std::to_string(extent));
    list += fmt::format("\n  {}::{}", path, array.name);
    if (array.shape.back() > 0) list += fmt::format("  ({})", join(extents, " x "));
  }
  if (arrays.size() > most) list += fmt::format("\n  and {} more", arrays.size() - most);
  return list;
}

}  // namespace ringfold::io
