#include "io/chunks/contents.hpp"

#include <algorithm>

namespace ringfold::io {

Index Contents::frames() const {
  Index count = 0;
  for (const Segment& segment : segments) count += segment.frames;
  return count;
}

void Contents::append(std::shared_ptr<Array> array) {
  const Layout& layout = array->layout();
  if (shape.pixels() == 0) {
    shape = layout.frame_shape();
    type = layout.type;
  } else if (layout.frame_shape() != shape) {
    throw Refused("{} has frames of {}, but those before them are {}; process them separately",
                  layout.address.text(), layout.frame_shape().text(), shape.text());
  }
  if (layout.frames() > 0) segments.push_back({layout.frames(), {{std::move(array)}}});
}

namespace {

bool continues(const Segment& last, const Segment& next) {
  if (!last.unopened.empty() || !next.unopened.empty() || last.missing != next.missing ||
      last.gap_value != next.gap_value || last.type != next.type) {
    return false;
  }
  return std::equal(last.pieces.begin(), last.pieces.end(), next.pieces.begin(), next.pieces.end(),
                    [&](const Piece& a, const Piece& b) {
                      const Index step = last.frames == 1 ? b.first - a.first : a.step;
                      return a.array == b.array && a.window == b.window && step > 0 &&
                             b.first == a.first + last.frames * step && (next.frames == 1 || b.step == step);
                    });
}

}  // namespace

void append(std::vector<Segment>& segments, Segment segment) {
  if (segment.frames <= 0) return;
  if (segments.empty() || !continues(segments.back(), segment)) {
    segments.push_back(std::move(segment));
    return;
  }
  Segment& last = segments.back();
  for (std::size_t i = 0; i < last.pieces.size(); ++i)
    last.pieces[i].step = (segment.pieces[i].first - last.pieces[i].first) / last.frames;
  last.frames += segment.frames;
}

Segment part_of(const Segment& segment, Index first, Index step, Index count) {
  Segment part = segment;
  part.frames = count;
  for (Piece& piece : part.pieces) {
    piece.first += first * piece.step;
    piece.step *= step;
  }
  return part;
}

std::vector<Segment> select(const std::vector<Segment>& segments, Index first, Index step, Index count) {
  std::vector<Segment> selected;
  for (auto segment = segments.begin(); segment != segments.end() && count > 0; ++segment) {
    if (first < segment->frames) {
      const Index taken = std::min(count, ceil_div(segment->frames - first, step));
      append(selected, part_of(*segment, first, step, taken));
      first += taken * step;
      count -= taken;
    }
    first -= segment->frames;
  }
  return selected;
}

Contents contents_of(std::string format, std::shared_ptr<Array> array) {
  Contents contents;
  contents.format = std::move(format);
  const std::vector<Index>& shape = array->layout().shape;
  if (shape.size() >= 4) contents.metadata.scan_shape.assign(shape.begin(), shape.end() - 2);
  contents.append(std::move(array));
  return contents;
}

}  // namespace ringfold::io
