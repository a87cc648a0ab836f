// All the frames of a small input, read on this rank. A frame that cannot be read refuses the input, by
// `name`.
#pragma once

#include "io/chunks/reader.hpp"

namespace ringfold::io {

void visit_pixels(const Contents& contents, const std::string& name,
                  const std::function<void(ByteView pixels, PixelType type)>& visit);

/// The visitor may take the values away.
void visit_frames(const Contents& contents, const std::string& name,
                  const std::function<void(std::vector<double>& values)>& visit);

}  // namespace ringfold::io
