#include "io/chunks/visit.hpp"

#include <numeric>

#include "io/chunks/catalogue.hpp"
#include "io/chunks/pixels.hpp"

namespace ringfold::io {

void visit_pixels(const Contents& contents, const std::string& name,
                  const std::function<void(ByteView pixels, PixelType type)>& visit) {
  const ReadOptions options;
  Catalogue catalogue(contents.shape, contents.segments, options.memory_bytes);
  std::vector<Index> frames(catalogue.frames());
  std::iota(frames.begin(), frames.end(), 0);
  Reader reader(options, {});
  reader.push(catalogue.describe(frames));
  Buffer buffer;
  for (Batch batch = reader.next(); !batch.empty(); batch = reader.next()) {
    for (Frame& frame : batch.frames) {
      const auto pixels = buffer.take(contents.shape.pixels() * size_of(frame.type));
      if (!copy_pixels(frame, frame.type, pixels)) throw Refused("{} cannot be read: {}", name, frame.error);
      visit(pixels, frame.type);
    }
  }
}

void visit_frames(const Contents& contents, const std::string& name,
                  const std::function<void(std::vector<double>& values)>& visit) {
  std::vector<double> values;
  visit_pixels(contents, name, [&](ByteView pixels, PixelType type) {
    values.resize(contents.shape.pixels());
    convert_pixels(pixels.data(), type, reinterpret_cast<std::byte*>(values.data()), PixelType::f64,
                   std::ssize(values));
    visit(values);
  });
}

}  // namespace ringfold::io
