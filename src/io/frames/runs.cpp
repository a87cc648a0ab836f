#include "io/frames/runs.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

namespace ringfold::io {
namespace {

/// The same for every path to one part of one stored array.
std::string source_name(const Piece& piece) {
  const Address& address = piece.array->layout().address;
  const std::filesystem::path path = std::filesystem::absolute(address.path);
  std::error_code error;
  const Window window = piece.window.value_or(Window{});
  return fmt::format("{}/{}::{} {} {}", std::filesystem::weakly_canonical(path.parent_path(), error).string(),
                     path.filename().string(), address.dataset, window.from_row, window.from_column);
}

/// Numbers the arrays that masters take their frames from.
class Sources {
 public:
  Index number_of(const Piece& piece) {
    if (piece.window || !of_array_.contains(piece.array.get()))
      of_array_[piece.array.get()] = of_name_.try_emplace(source_name(piece), of_name_.size()).first->second;
    return of_array_[piece.array.get()];
  }

  /// Source and frame of all that an input holds, sorted.
  std::vector<std::pair<Index, Index>> frames_of(const Opened& input) {
    std::vector<std::pair<Index, Index>> frames;
    for (const Segment& segment : input.contents.segments) {
      for (const Piece& piece : segment.pieces) {
        const Index source = number_of(piece);
        for (Index i = 0; i < segment.frames; ++i) frames.emplace_back(source, piece.first + i * piece.step);
      }
    }
    std::ranges::sort(frames);
    return frames;
  }

 private:
  std::map<std::string, Index> of_name_;
  std::map<const Array*, Index> of_array_;
};

/// Pairs of inputs that take frames from one array in a further file.
std::set<std::pair<std::size_t, std::size_t>> sharing_pairs(const std::vector<Opened>& opened,
                                                            Sources& sources) {
  std::map<Index, std::set<std::size_t>> users;
  for (std::size_t i = 0; i < opened.size(); ++i) {
    for (const Segment& segment : opened[i].contents.segments) {
      for (const Piece& piece : segment.pieces) {
        if (piece.array->layout().address.path != opened[i].address.path)
          users[sources.number_of(piece)].insert(i);
      }
    }
  }
  std::set<std::pair<std::size_t, std::size_t>> pairs;
  for (const auto& [source, inputs] : users) {
    for (const std::size_t second : inputs) {
      for (auto first = inputs.begin(); *first < second; ++first) pairs.emplace(*first, second);
    }
  }
  return pairs;
}

/// Lima2 calls a receiver's files PREFIX_RECEIVER_NUMBER.h5.
std::string run_of(const std::string& path) { return path.substr(0, path.rfind('_', path.rfind('_') - 1)); }

}  // namespace

void drop_repeated_runs(std::vector<Opened>& opened, Notices& notices) {
  Sources sources;
  std::vector<bool> is_dropped(opened.size());
  std::map<std::size_t, std::vector<std::pair<Index, Index>>> held;
  const auto frames_of = [&](std::size_t i) -> const auto& {
    if (!held.contains(i)) held[i] = sources.frames_of(opened[i]);
    return held[i];
  };
  std::vector<std::pair<std::size_t, std::size_t>> overlapping;
  bool said = false;
  for (auto [kept, other] : sharing_pairs(opened, sources)) {
    if (is_dropped[kept] || is_dropped[other] || opened[kept].address == opened[other].address) continue;
    const auto& first = frames_of(kept);
    const auto& second = frames_of(other);
    std::vector<std::pair<Index, Index>> shared;
    std::ranges::set_intersection(first, second, std::back_inserter(shared));
    if (shared.empty()) continue;
    const auto has_geometry = [&](std::size_t i) { return opened[i].contents.metadata.geometry.has_value(); };
    if (std::pair(second.size(), has_geometry(other)) > std::pair(first.size(), has_geometry(kept)))
      std::swap(kept, other);
    const std::string names = fmt::format("{} and {}", opened[kept].address.path, opened[other].address.path);
    const bool is_named = opened[kept].pattern < 0 || opened[kept].pattern != opened[other].pattern;
    if (!is_named && shared.size() < std::min(first.size(), second.size())) {
      overlapping.emplace_back(kept, other);
      continue;
    }
    is_dropped[other] = !is_named;
    if (std::exchange(said, true)) continue;
    notices.push_back(fmt::format("{} lead to the same frames, so {}", names,
                                  is_named ? "these are read twice; name only one, or quote the pattern"
                                           : "only the first is read, and likewise for any other such pair"));
  }
  for (const auto& [one, other] : overlapping) {
    if (is_dropped[one] || is_dropped[other]) continue;
    throw Refused(
        "{} and {} share some of their frames, which would count twice; name the files that you want",
        opened[one].address.path, opened[other].address.path);
  }
  std::vector<Opened> rest;
  for (std::size_t i = 0; i < opened.size(); ++i) {
    if (!is_dropped[i]) rest.push_back(std::move(opened[i]));
  }
  opened = std::move(rest);
}

std::vector<Index> order_of_places(const std::vector<Opened>& opened, Notices& notices) {
  if (std::ranges::all_of(opened, [](const Opened& input) { return input.contents.places.empty(); }))
    return {};
  std::vector<Index> order;
  for (auto input = opened.begin(); input != opened.end();) {
    const Opened& first = *input;
    if (first.contents.places.empty()) {
      for (Index i = input++->contents.frames(); i > 0; --i) order.push_back(std::ssize(order));
      continue;
    }
    // A run ends where a place comes again, or where it is complete and files of another name follow.
    std::multimap<Index, Index> frames;
    const auto is_whole = [&] {
      return frames.rbegin()->first - frames.begin()->first + 1 == std::ssize(frames);
    };
    for (; input != opened.end() && !input->contents.places.empty(); ++input) {
      const std::vector<Index>& places = input->contents.places;
      if (std::ranges::any_of(places, [&](Index place) { return frames.contains(place); })) break;
      if (!frames.empty() && is_whole() && frames.begin()->first == 0 &&
          run_of(input->address.path) != run_of(first.address.path))
        break;
      for (const Index place : places) frames.emplace(place, std::ssize(order) + std::ssize(frames));
    }
    if (!is_whole()) {
      notices.push_back(
          fmt::format("the frame_idx of {} and its fellows runs from {} to {}, but there are {} frames; name "
                      "the files of every "
                      "receiver, or the master",
                      first.address.path, frames.begin()->first, frames.rbegin()->first, frames.size()));
    }
    for (const auto& [place, number] : frames) order.push_back(number);
  }
  if (std::ranges::is_sorted(order)) return {};
  notices.emplace_back("the frames are put into the order of their frame_idx");
  return order;
}

void reorder(const std::vector<Index>& order, std::vector<Segment>& segments, std::vector<Index>& files,
             Metadata& metadata) {
  std::vector<Index> starts{0};
  for (const Segment& segment : segments) starts.push_back(starts.back() + segment.frames);
  std::vector<Segment> sorted;
  std::vector<Index> sorted_files;
  for (const Index frame : order) {
    const auto number = std::ranges::upper_bound(starts, frame) - starts.begin() - 1;
    const Segment& segment = segments[number];
    if (segment.unopened.empty()) append(sorted, part_of(segment, frame - starts[number], 1, 1));
    if (!segment.unopened.empty() && frame == starts[number]) sorted.push_back(segment);
    sorted_files.resize(sorted.size(), files[number]);
  }
  segments = std::move(sorted);
  files = std::move(sorted_files);
  std::erase_if(metadata.motors, [](const Series& motor) { return motor.axis >= 0; });
  for (Series& motor : metadata.motors) {
    const std::vector<double> stored = motor.values;
    for (std::size_t i = 0; i < order.size(); ++i) motor.values[i] = stored[order[i]];
  }
  metadata.scan_shape.clear();
  metadata.loose_shape.clear();
  metadata.zigzag = false;
  metadata.revisions.emplace_back("the frames are in the order of their frame_idx");
}

}  // namespace ringfold::io
