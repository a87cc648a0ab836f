#include "stack/contents.hpp"

#include "base/error.hpp"

namespace ringfold::stack {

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
    throw Refused(layout.address.text(), " has frames of ", layout.frame_shape().text(),
                  ", but those before them are ", shape.text(), "; process them separately");
  }
  if (layout.frames() > 0) segments.push_back({layout.frames(), {{std::move(array)}}});
}

Contents contents_of(std::string format, std::shared_ptr<Array> array) {
  Contents contents;
  contents.format = std::move(format);
  const std::vector<Index>& shape = array->layout().shape;
  if (shape.size() >= 4) contents.metadata.scan_shape.assign(shape.begin(), shape.end() - 2);
  contents.append(std::move(array));
  return contents;
}

}  // namespace ringfold::stack
