#include "io/formats/pick.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace ringfold::io {
namespace {

void refuse_other_axes(const Address& address, const Contents& contents, Notices& notices) {
  const std::string whole = fmt::format("{}::{}[:]", address.path, address.dataset);
  const FrameShape shape = contents.shape;
  const bool is_narrow = contents.metadata.scan_shape.empty() && shape.rows >= 24 &&
                         3 * shape.columns <= std::min(contents.frames(), shape.rows);
  std::string doubt = contents.doubt;
  if (doubt.empty() && is_narrow && shape.columns <= 16) doubt = "its last axis is much the shortest";
  if (!doubt.empty()) {
    throw Refused(
        "{} does not seem to have rows and columns as its last two axes: {}. Save it with the frames along "
        "the "
        "first axis; or, if it does hold {} frames of {}, name it as '{}'",
        address.text(), doubt, contents.frames(), shape.text(), whole);
  }
  if (is_narrow && shape.columns < 256) {
    notices.push_back(fmt::format("{} is read as {} frames of {}; frames must lie along the first axis",
                                  address.text(), contents.frames(), shape.text()));
  }
}

/// The frames that Python would give for `text` between brackets.
Range picked_frames(const std::string& text, const Contents& contents, const std::string& name) {
  std::vector<std::string> items = split(text, ',');
  for (std::string& item : items) item = std::string(trim(item));
  while (items.size() > 1 && (items.back() == ":" || items.back() == "..." || items.back().empty()))
    items.pop_back();
  const std::vector<Index> axes =
      items.size() > 1 ? contents.metadata.scan_shape : std::vector{contents.frames()};
  const auto place = [&](const std::string& word, Index extent, Index last) {
    const auto number = to_integer(word);
    if (!number || items.size() != axes.size()) {
      throw Refused(
          "{}: brackets pick whole frames; write [N], [A:B], or one number for each axis of the scan", name);
    }
    if (*number < -extent || *number > last)
      throw Refused("{}: there is no frame {} among {}; they count from 0", name, *number, extent);
    return *number < 0 ? *number + extent : *number;
  };
  if (const auto ends = split(items[0], ':'); items.size() == 1 && ends.size() == 2) {
    const Index count = contents.frames();
    return {ends[0].empty() ? 0 : place(ends[0], count, count),
            ends[1].empty() ? count : place(ends[1], count, count)};
  }
  Index frame = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Index extent = i < axes.size() ? axes[i] : 0;
    frame = frame * extent + place(items[i], extent, extent - 1);
  }
  return {frame, frame + 1};
}

}  // namespace

Contents open_picked(const Format& format, const Address& address, const ReadOptions& options,
                     Notices& notices) {
  const auto bracket = address.dataset.ends_with(']') ? address.dataset.rfind('[') : std::string::npos;
  if (bracket == std::string::npos) {
    Contents contents = format.open(address, options, notices);
    if (!options.frames_only && options.raw.empty()) refuse_other_axes(address, contents, notices);
    return contents;
  }
  Contents contents;
  try {
    contents = format.open({address.path, address.dataset.substr(0, bracket)}, options, notices);
  } catch (const Refused&) {
    if (bracket == 0) throw;
    return format.open(address, options, notices);  // The brackets may be part of the name.
  }
  const std::string text = address.dataset.substr(bracket + 1, address.dataset.size() - bracket - 2);
  const Range frames = picked_frames(text, contents, address.text());
  if (frames.size() == contents.frames()) return contents;
  contents.segments = select(contents.segments, frames.begin, 1, frames.size());
  contents.skipped_frames = frames.begin;
  contents.places.clear();
  contents.metadata.scan_shape.clear();
  contents.metadata.loose_shape.clear();
  contents.metadata.zigzag = false;
  contents.metadata.motors.clear();
  return contents;
}

}  // namespace ringfold::io
