// Signs that a dataset's last two axes are not the rows and columns of frames.
#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "io/formats/hdf5/metadata.hpp"
#include "io/formats/parts/choose.hpp"

namespace ringfold::io::hdf5 {
namespace {

/// True of "." too, by which NeXus leaves an axis unnamed.
bool could_count_pixels(const std::string& axis) {
  static const std::set<std::string> words{"col",  "cols",     "column", "columns",    "det", "detector",
                                           "dim",  "fast",     "height", "horizontal", "i",   "index",
                                           "j",    "offset",   "pixel",  "pixels",     "row", "rows",
                                           "slow", "vertical", "width",  "x",          "y"};
  return std::ranges::all_of(words_of(axis), [](const std::string& word) { return words.contains(word); });
}

/// NeXus lists the axes on the group. Its older form, and Data Exchange, write "theta:y:x" on the dataset.
std::string doubt_from_names(const Node& group, const Node& dataset, std::size_t rank) {
  std::vector<std::string> axes = h5::strings_attribute(dataset.object, "axes");
  if (axes.empty()) axes = h5::strings_attribute(group.object, "axes");
  if (axes.size() == 1) axes = split(axes[0], axes[0].find(':') == std::string::npos ? ',' : ':');
  if (axes.size() != rank || !could_count_pixels(axes[0])) return "";
  if (could_count_pixels(axes[rank - 2]) == could_count_pixels(axes[rank - 1])) return "";
  return "its axes are " + list_arrays(axes);
}

std::string doubt_from_detector(const Node& detector, const std::vector<Index>& shape) {
  std::vector<Index> pixels;
  if (const auto mask = try_follow(detector, "pixel_mask"); mask && mask->is_dataset())
    pixels = h5::shape_of(mask->object);
  if (pixels.size() != 2 || std::ranges::equal(pixels, std::span(shape).last(2)) ||
      !std::ranges::equal(pixels, std::span(shape).first(2)))
    return "";
  return "its first two axes are those of the detector's pixel_mask";
}

}  // namespace

std::string doubt_about_axes(const Surroundings& around, const Node& dataset) {
  const std::vector<Index> shape = dataset.is_dataset() ? h5::shape_of(dataset.object) : std::vector<Index>{};
  if (shape.size() < 3) return "";
  const auto hyperspy_axis = try_follow(around.group, fmt::format("axis-{}", shape.size() - 2));
  if (hyperspy_axis && h5::number_attribute(hyperspy_axis->object, "navigate").value_or(0) != 0)
    return "HyperSpy calls its last axis but one a navigation axis";
  const std::string doubt = doubt_from_names(around.group, dataset, shape.size());
  return doubt.empty() && around.detector ? doubt_from_detector(*around.detector, shape) : doubt;
}

}  // namespace ringfold::io::hdf5
