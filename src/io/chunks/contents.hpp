// What opening one input gives: its frames, as runs taken from stored arrays, and what it says about them.
#pragma once

#include <memory>

#include "io/chunks/array.hpp"

namespace ringfold::io {

/// A rectangle of an array's frames, and where it goes in the stack's.
struct Window {
  FrameShape size;
  Index from_row = 0;
  Index from_column = 0;
  Index to_row = 0;
  Index to_column = 0;

  bool operator==(const Window&) const = default;
  void fields(auto& visit) { visit(size, from_row, from_column, to_row, to_column); }
};

/// Frames first, first + step, ... of an array, counted in C order over its scan axes.
struct Piece {
  std::shared_ptr<Array> array;
  Index first = 0;
  Index step = 1;
  std::optional<Window> window{};  ///< Absent: the whole frame.
};

/// Consecutive frames of an input. Exactly one of `pieces`, `missing` and `unopened` is set.
struct Segment {
  Index frames = 0;
  std::vector<Piece> pieces{};      ///< One, or several with windows where modules are stored apart.
  std::uint64_t gap_value = 0;      ///< The little-endian pixel between windows.
  std::optional<PixelType> type{};  ///< What the pieces are converted to, if not the first one's type.
  std::string missing{};            ///< Why the frames do not exist. They keep their numbers.
  std::string missing_file{};
  std::vector<std::string> unopened{};  ///< Files that only workers open, with equal shares of the frames.
};

/// A motor or a counter.
struct Series {
  std::string name;
  std::string units;
  std::vector<double> values;
  Index axis = -1;  ///< The scan axis that it runs along; -1 if it has a value for each frame.

  void fields(auto& visit) { visit(name, units, values, axis); }
};

/// What a Dectris or NXmx master says about a flat detector. Lengths are 0 where it says nothing.
struct MasterGeometry {
  std::string file;
  std::string description;  ///< "Dectris EIGER2 Si 9M".
  double distance_m = 0;
  double beam_center_row = 0;  ///< In pixels from the outer corner of the first pixel.
  double beam_center_column = 0;
  double pixel_height_m = 0;
  double pixel_width_m = 0;
  double wavelength_m = 0;
  double sensor_thickness_m = 0;
  std::string sensor_material;
  /// If not empty, the numbers above are not the whole geometry, for this reason (a detector on a swung arm).
  std::string unusable;
  std::string remark;  ///< Where the file contradicts itself: clauses that each start with "; ".

  bool is_like(const MasterGeometry& other) const {
    return distance_m == other.distance_m && beam_center_row == other.beam_center_row &&
           beam_center_column == other.beam_center_column && wavelength_m == other.wavelength_m &&
           pixel_height_m == other.pixel_height_m && pixel_width_m == other.pixel_width_m &&
           other.unusable.empty();
  }

  void fields(auto& visit) {
    visit(file, description, distance_m, beam_center_row, beam_center_column, pixel_height_m, pixel_width_m,
          wavelength_m, sensor_thickness_m, sensor_material, unusable, remark);
  }
};

/// The values that an input itself calls invalid. Each `reason` is the file's word for it:
/// "saturation_value".
struct DeclaredInvalid {
  struct Limit {
    double value = 0;  ///< Is itself valid.
    std::string reason;

    bool operator==(const Limit&) const = default;
    void fields(auto& visit) { visit(value, reason); }
  };
  struct Dummy {
    double value = 0;
    double tolerance = 0;
    std::string reason;

    bool operator==(const Dummy&) const = default;
    void fields(auto& visit) { visit(value, tolerance, reason); }
  };

  std::optional<Limit> lowest;
  std::optional<Limit> highest;
  std::vector<Dummy> dummies;
  bool dectris_codes = false;  ///< -1 and -2 in the stored type: the two top values, if that is unsigned.
  std::vector<PixelType> stored_types;  ///< Under a virtual dataset of another type.

  bool operator==(const DeclaredInvalid&) const = default;
  void fields(auto& visit) { visit(lowest, highest, dummies, dectris_codes, stored_types); }
};

struct Metadata {
  std::vector<Index> scan_shape;  ///< Two axes or more, whose product is the frame count; or empty.
  /// In its place: a mesh that was broken off, or whose motors have a value too many or too few. It makes a
  /// map, but is no part of a result's identity, since the first release did not see it.
  std::vector<Index> loose_shape;
  bool zigzag = false;  ///< The motors show that every other line of the scan runs backwards.
  std::vector<Series> motors;
  std::optional<Image<std::uint8_t>> pixel_mask;  ///< 1 is masked.
  std::optional<MasterGeometry> geometry;
  bool flat_applied = false;   ///< The detector has applied its own flat field.
  std::string unapplied_flat;  ///< The address of a flat field that it has stored instead.
  DeclaredInvalid invalid;
  /// How these frames differ from those that the first release took from the same files. They enter a
  /// result's identity, so their wording is fixed.
  std::vector<std::string> revisions;

  const std::vector<Index>& map_shape() const { return scan_shape.empty() ? loose_shape : scan_shape; }
  double value_at(const Series& motor, Index frame) const {
    if (motor.axis < 0) return motor.values.at(frame);
    return motor.values.at(frame / product(std::span(scan_shape).subspan(motor.axis + 1)) %
                           scan_shape[motor.axis]);
  }

  void fields(auto& visit) {
    visit(scan_shape, loose_shape, zigzag, motors, pixel_mask, geometry, flat_applied, unapplied_flat,
          invalid, revisions);
  }
};

struct Contents {
  std::string format;  ///< For people: "HDF5", "Zarr v3".
  FrameShape shape;
  PixelType type = PixelType::u32;
  std::vector<Segment> segments;
  Metadata metadata;
  /// Files whose change changes the input, beside the input itself and each array's own path.
  std::vector<std::string> other_files;
  std::string dataset{};        ///< Where in the file the frames were found, for formats that have to look.
  std::string doubt{};          ///< Why the last two axes may not be rows and columns.
  Index skipped_frames = 0;     ///< Before the first one here, where the address picks some.
  std::vector<Index> places{};  ///< Each frame's number in a run that several files share; or empty.
  std::vector<Series> still_motors{};  ///< Each with its one position.

  Index frames() const;
  /// Adds all of an array's frames. The first array sets the shape and type; another shape is refused.
  void append(std::shared_ptr<Array> array);
};

/// Adds `segment`, as part of the last one where it continues it.
void append(std::vector<Segment>& segments, Segment segment);

/// `count` frames of a segment: first, first + step, ...
Segment part_of(const Segment& segment, Index first, Index step, Index count);

/// Likewise across segments. The result is shorter where they end too soon.
std::vector<Segment> select(const std::vector<Segment>& segments, Index first, Index step, Index count);

/// One array, with its scan shape if it has two scan axes or more.
Contents contents_of(std::string format, std::shared_ptr<Array> array);

using Route = ReadRoute;

/// How to open and read inputs. The same on every rank.
struct ReadOptions {
  Route route = Route::pread;
  Index memory_bytes = Index{320} << 20;  ///< For decoded frames, on each rank.
  bool memory_is_chosen = false;  ///< A chunk that needs more is then refused, and not merely decoded.
  std::string raw;                ///< The value of --raw.
  std::string channel;
  bool open_every_file = false;
  bool keep_order = false;   ///< Of the lines of an @list.
  bool frames_only = false;  ///< For a worker or a correction: of the metadata, only invalid values matter.

  void fields(auto& visit) {
    visit(route, memory_bytes, memory_is_chosen, raw, channel, open_every_file, keep_order, frames_only);
  }
};

}  // namespace ringfold::io
