// A stack of frames to be written, and the options that choose its container and codec.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/arguments.hpp"
#include "base/pixel_type.hpp"
#include "compute/codec/codec.hpp"

namespace ringfold::convert {

enum class Container : std::uint8_t { nexus, hspy, zarr, zspy };

struct StackFile {
  std::string path;
  Container container = Container::nexus;
  int zarr_version = 2;
  std::vector<Index> shape;  ///< Scan axes, then rows and columns.
  std::vector<Index> chunk_shape;
  PixelType type = PixelType::u32;
  codec::Chain chain;

  bool is_folder() const { return container == Container::zarr || container == Container::zspy; }
  Index pixel_bytes() const;
  void fields(auto& visit) { visit(path, container, zarr_version, shape, chunk_shape, type, chain); }
};

/// --output, --overwrite, --codec, --level and --zarr-version.
std::vector<Option> stack_file_options();

/// With one frame to a chunk. Throws Refused.
StackFile plan_stack_file(const Arguments& arguments, std::vector<Index> shape, PixelType type,
                          Notices& notices);

/// Positive counts with commas between them. `what` starts a refusal.
std::vector<Index> parse_extents(const std::string& text, const std::string& what);
/// "4 x 512 x 512".
std::string extents_text(const std::vector<Index>& extents);

}  // namespace ringfold::convert
