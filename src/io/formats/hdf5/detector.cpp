// What NeXus's NXdetector says about valid pixels, as Dectris, NXmx, Lambda and Lima fill it.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/text.hpp"
#include "io/chunks/visit.hpp"
#include "io/formats/hdf5/metadata.hpp"

namespace ringfold::io::hdf5 {
namespace {

std::vector<std::uint8_t> mask_in(const Node& dataset, FrameShape shape, Opening& opening) {
  const Frames frames = frames_of(dataset, opening);
  if (frames.frame_shape() != shape || frames.count() != 1)
    throw Refused("{} is not one image of {}", dataset.name(), shape.text());
  std::vector<std::uint8_t> mask(shape.pixels());
  // The upper bits only describe a pixel, as "interpolated" does.
  visit_pixels({"HDF5", shape, frames.type, frames.segments, {}, {}}, dataset.name(),
               [&](ByteView bytes, PixelType type) {
                 with_pixel_type(type, [&](auto pixel) {
                   std::uint8_t* const masked = mask.data();
                   for (Index i = 0, count = shape.pixels(); i < count; ++i) {
                     std::memcpy(&pixel, bytes.data() + i * sizeof pixel, sizeof pixel);
                     if constexpr (std::is_integral_v<decltype(pixel)>) {
                       masked[i] = (pixel & 0xFFFF) != 0;
                     } else {
                       masked[i] = pixel != 0;
                     }
                   }
                 });
               });
  return mask;
}

/// A detector, and where its pixels lie in the frames.
struct Module {
  Node detector;
  FrameShape shape;
  Window window;
  bool is_source = false;  ///< It is described in a file behind a link or a virtual dataset.
};

void add_mask(const std::vector<std::uint8_t>& mask, const Module& module, Contents& contents) {
  auto& joined = contents.metadata.pixel_mask;
  if (!joined) joined = {contents.shape, std::vector<std::uint8_t>(contents.shape.pixels())};
  const Window& window = module.window;
  for (Index row = 0; row < window.size.rows; ++row) {
    const std::uint8_t* from = &mask[(window.from_row + row) * module.shape.columns + window.from_column];
    std::uint8_t* to = &joined->values[(window.to_row + row) * contents.shape.columns + window.to_column];
    for (Index column = 0; column < window.size.columns; ++column) to[column] |= from[column];
  }
}

void read_masks(const Module& module, const std::string& channel, Opening& opening, Contents& contents) {
  constexpr const char* lima_mask = "detector_information/pixel_mask";
  std::vector<std::string> paths{"detectorSpecific/pixel_mask", lima_mask};
  for (const std::string& name : h5::children(module.detector.object)) {
    if (name == "pixel_mask" || (name.starts_with("pixel_mask_") && to_integer(name.substr(11))))
      paths.push_back(name);
    // The difference of two thresholds is spoilt wherever either is.
    const bool is_wanted =
        name == channel + "_channel" || (channel == "difference" && name.ends_with("_channel"));
    if (is_wanted) paths.push_back(name + "/pixel_mask");
  }
  std::vector<Address> read;
  for (const std::string& path : paths) {
    if (!module.detector.has(path)) continue;
    try {
      const Node dataset = follow(module.detector, path);
      if (std::ranges::count(read, dataset.address) > 0) continue;
      read.push_back(dataset.address);
      const std::vector<std::uint8_t> mask = mask_in(dataset, module.shape, opening);
      // The first release did not look here, and an empty mask must not make its results count as changed.
      if ((module.is_source || path == lima_mask) && std::ranges::count(mask, 1) == 0) continue;
      add_mask(mask, module, contents);
    } catch (const Error& error) {
      opening.notices.push_back(
          fmt::format("the file's pixel_mask is NOT applied, so pass --mask: {}", error.what()));
    }
  }
}

/// The first of these fields that holds a number.
std::optional<DeclaredInvalid::Limit> limit_in(const Node& detector, const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    const auto value = number_at(detector, path);
    if (value && std::isfinite(*value)) return {{*value, path.substr(path.rfind('/') + 1)}};
  }
  return std::nullopt;
}

bool is_dectris(const Node& detector) {
  std::string text;
  for (const char* path : {"description", "type", "model", "manufacturer", "detector_information/model",
                           "detector_information/type", "info/model", "info/plugin"})
    text += lower_case(string_at(detector, path).value_or("")) + " ";
  const auto mentions = [&text](const char* word) { return text.find(word) != std::string::npos; };
  if (mentions("dectris")) return true;
  // PSI's own Jungfrau and Eiger have other codes, though their files may imitate Dectris's.
  if (mentions("jungfrau") || mentions("psi")) return false;
  return mentions("eiger") || mentions("pilatus") || detector.has("detectorSpecific/eiger_fw_version");
}

void read_invalid(const Node& detector, const std::string& channel, Opening& opening,
                  DeclaredInvalid& invalid) {
  const std::string own = channel + "_channel/";
  auto lowest = limit_in(detector, {own + "underload_value", "underload_value"});
  auto highest = limit_in(detector, {own + "saturation_value", "saturation_value",
                                     "detectorSpecific/countrate_correction_count_cutoff"});
  // Writers fill in 0 or -1 where they do not know.
  if (highest && highest->value <= std::max(0.0, lowest ? lowest->value : 0)) {
    opening.notice_once("limits", fmt::format("{}: its {} of {:g} would leave no count valid, and is ignored",
                                              detector.name(), highest->reason, highest->value));
    if (lowest && lowest->value >= highest->value) lowest.reset();
    highest.reset();
  }
  if (!invalid.lowest) invalid.lowest = lowest;
  if (!invalid.highest) invalid.highest = highest;
  // In signed pixels the codes are -1 and -2, which are no codes where lower counts are valid.
  const bool counts_below_zero = invalid.lowest && invalid.lowest->value < -2;
  invalid.dectris_codes |= !counts_below_zero && is_dectris(detector);
}

void read_flat_state(const Node& detector, const std::string& channel, Metadata& metadata) {
  const std::string own = channel + "_channel/";
  for (const std::string& flag : std::vector<std::string>{"flatfield_correction_applied", "flatfield_applied",
                                                          own + "flatfield_applied"})
    metadata.flat_applied |= number_at(detector, flag).value_or(0) != 0;
  for (const std::string& path :
       std::vector<std::string>{"flatfield", "detectorSpecific/flatfield", own + "flatfield"}) {
    const auto flat = try_follow(detector, path);
    if (flat && flat->is_dataset() && h5::shape_of(flat->object).size() >= 2)
      metadata.unapplied_flat = flat->name();
  }
  if (metadata.flat_applied) metadata.unapplied_flat.clear();
}

/// A BLISS file, say, describes its camera hardly at all, and the Lima file behind it does.
std::vector<Module> modules_of(const Surroundings& around, const Contents& contents) {
  std::vector<Module> modules;
  if (around.detector) modules.push_back({follow(*around.detector, "."), contents.shape, {contents.shape}});
  const auto first =
      std::ranges::find_if(contents.segments, [](const Segment& s) { return !s.pieces.empty(); });
  if (first == contents.segments.end()) return modules;
  for (const Piece& piece : first->pieces) {
    const Layout& layout = piece.array->layout();
    if (layout.address.path == around.group.address.path) continue;
    const Node root = open_node({layout.address.path});
    const ReadOptions options;
    Notices unsaid;
    Opening opening{options, unsaid};
    auto source =
        surroundings_of(root, layout.address.dataset, follow(root, layout.address.dataset), opening);
    if (!source.detector || (around.detector && source.detector->address == around.detector->address))
      continue;
    modules.push_back({std::move(*source.detector), layout.frame_shape(),
                       piece.window.value_or(Window{contents.shape}), true});
  }
  return modules;
}

}  // namespace

void read_pixel_facts(const Surroundings& around, const std::string& channel, Opening& opening,
                      Contents& contents) {
  DeclaredInvalid& invalid = contents.metadata.invalid;
  for (const Module& module : modules_of(around, contents)) {
    read_invalid(module.detector, channel, opening, invalid);
    if (opening.options.frames_only) continue;
    read_masks(module, channel, opening, contents);
    read_flat_state(module.detector, channel, contents.metadata);
  }
  for (const Segment& segment : contents.segments) {
    for (const Piece& piece : segment.pieces) {
      const PixelType stored = piece.array->layout().type;
      if (stored != segment.type.value_or(stored) && std::ranges::count(invalid.stored_types, stored) == 0)
        invalid.stored_types.push_back(stored);
    }
  }
}

}  // namespace ringfold::io::hdf5
