// A stack of frames to be written: its container, its chunks and its codec.
#pragma once

#include "compute/codec/codec.hpp"
#include "ringfold/job.hpp"

namespace ringfold::convert {

/// What the user chose.
struct Storage {
  std::string codec;  ///< Empty: the container's usual one.
  std::optional<Index> level;
  std::optional<Index> zarr_version;
  std::vector<Index> chunks;  ///< Empty: one frame.
};

enum class Container : std::uint8_t { nexus, hspy, zarr, zspy };

struct StackFile {
  std::string path;
  Container container = Container::nexus;
  int zarr_version = 2;
  std::vector<Index> shape;  ///< Scan axes, then rows and columns.
  std::vector<Index> chunk_shape;
  PixelType type = PixelType::u32;
  codec::Chain chain;
  bool zigzag = false;  ///< Every second line of the frames comes backwards, and is turned round.

  bool is_folder() const { return container == Container::zarr || container == Container::zspy; }
  std::vector<Index> scan_shape() const { return {shape.begin(), shape.end() - 2}; }
  void fields(auto& visit) { visit(path, container, zarr_version, shape, chunk_shape, type, chain, zigzag); }
};

/// Throws Refused.
StackFile plan_stack_file(const std::string& path, const Storage& storage, std::vector<Index> shape,
                          PixelType type, Notices& notices);

}  // namespace ringfold::convert
