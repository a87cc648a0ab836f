// Detector models, from config/detectors.json and from tables of the same form that users add.
#pragma once

#include <array>
#include <map>

#include "base/json_value.hpp"

namespace ringfold::geometry {

/// Ends the message that refuses a detector whose pixels are not on a grid.
inline constexpr std::string_view nexus_export_advice =
    "; export it as a NeXus detector with python -c \"import pyFAI; "
    "pyFAI.load('your.poni').detector.save('detector.h5')\" and put 'Detector: detector.h5' and "
    "'Detector_config: {}' in the PONI file";

/// The rows, or the columns, of a detector that differ from the others. Each is given by its number.
struct UnevenLines {
  std::map<Index, double> size_m;
  std::map<Index, double> gap_before_m;  ///< A space that the frame has no pixels for.
  std::vector<Index> masked;
};

struct Model {
  /// A border beyond which pixels are masked.
  enum class Border { none, disc, spline };

  std::vector<std::string> names;
  bool uniform = true;
  std::optional<FrameShape> shape;  ///< Unbinned, like the other sizes. The generic detector has none.
  double pixel1_m = 0;
  double pixel2_m = 0;
  Index usual_binning = 1;
  std::map<Index, double> binned_pixel_m;  ///< By factor, where the maker's figure is not just a multiple.
  std::map<Index, double> plate_pixel_m;   ///< By the side of the frame, for an image plate.
  std::optional<FrameShape> module;
  FrameShape gap;
  std::vector<Index> masked_module_columns;
  std::optional<std::array<UnevenLines, 2>> uneven;  ///< Rows, then columns.
  Border border = Border::none;
  std::optional<double> dummy;
  double delta_dummy = 0;
};

class ModelTable {
 public:
  /// Starts with the built-in models.
  ModelTable();
  /// Its models replace those of the same name. Throws Refused.
  void add(std::string_view json, const std::string& file);

  /// Ignores letter case, blanks, dashes and underscores.
  const Model* find(std::string_view name) const;
  std::vector<std::string> names() const;

 private:
  std::vector<Model> models_;
};

/// "[rows, columns]", or one number for both.
FrameShape read_shape(const JsonValue& value);

}  // namespace ringfold::geometry
