// A file header, and then records of one size with a frame in each.
#pragma once

#include "io/chunks/contents.hpp"
#include "io/formats/parts/element.hpp"

namespace ringfold::io {

/// Sizes are in bytes.
struct Records {
  Element element;
  FrameShape shape;
  Index file_header = 0;
  Index frame_header = 0;
  Index frame_footer = 0;

  /// Refuses sizes that are negative or beyond the limits. The other members rely on it.
  void validate(const std::string& path) const;

  Index frame_bytes() const { return shape.pixels() * size_of(element.type); }
  Index stride() const { return frame_header + frame_bytes() + frame_footer; }
  /// The frames whose pixels are all there.
  Index whole_frames(Index file_size) const;
  /// With a last one that is cut short.
  Index begun_frames(Index file_size) const;
};

/// Adds the `promised` frames of a file, by default those that it has begun. Any that it lacks are lost.
void append_records(Contents& contents, const std::string& path, Index file_size, const Records& records,
                    std::optional<Index> promised = std::nullopt);

/// Gives the frames the shape of a scan, if they are as many as its points.
void set_scan(Contents& contents, Index rows, Index columns);

}  // namespace ringfold::io
