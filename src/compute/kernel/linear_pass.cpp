#include "compute/kernel/linear_pass.hpp"

#include <algorithm>

namespace ringfold::kernel {
namespace {

/// A frame's turn is one bitshuffle block of the usual size.
constexpr Index turn_bytes = 8192;

}  // namespace

LinearPass::LinearPass(std::span<const matrix::OutputRule> outputs, std::span<const PackedSlab> slabs,
                       Index pixels)
    : slabs_(slabs),
      pixels_(pixels),
      functions_(layer_functions()),
      converted_(PixelType::f32, {}),
      layers_(turn_bytes / tile_pixels),
      storage_(std::make_unique<TileStorage>()) {
  for (Index i = 0; i < std::ssize(outputs); ++i) {
    if (outputs[i].reducer != Reducer::mean) continue;
    std::vector<LinearColumns> columns;
    for (const PackedSlab& slab : slabs) columns.push_back(slab.linear[i]);
    means_.push_back({i, outputs[i].bins(), Accumulator(outputs[i], std::move(columns))});
  }
}

void LinearPass::integrate(std::span<Frame> frames, std::span<const FrameUse> uses, const Validity& validity,
                           Rows& rows) {
  if (means_.empty()) return;
  const Index turn_pixels = turn_bytes / size_of(validity.type);
  for (Index lane = 0; lane < std::ssize(frames); ++lane) {
    attempt(frames[lane], [&] { cursors_[lane].open(frames[lane], pixels_, turn_pixels, block_); });
  }
  for (Mean& mean : means_) mean.sums.begin_batch();

  const Index tiles = ceil_div(pixels_, tile_pixels);
  for (Range turn; turn.end < tiles;) {
    turn = {turn.end, std::min(turn.end + turn_pixels / tile_pixels, tiles)};
    for (Index lane = 0; lane < lanes; ++lane) {
      for (const Mean& mean : means_) mean.sums.prefetch(turn, lane);
      if (lane < std::ssize(frames) && attempt(frames[lane], [&] { decode_turn(lane, turn, validity); }))
        continue;
      for (Index i = 0; i < turn.size(); ++i) layers_[i].depth[lane] = 0;
    }
    add_turn(turn, size_of(validity.type) > max_layers ? converted_ : validity);
  }
  deliver(frames, uses, rows);
}

void LinearPass::decode_turn(Index lane, Range tiles, const Validity& validity) {
  const Index pixel_bytes = size_of(validity.type);
  const std::uint8_t* used =
      &slabs_[tiles.begin / slab_tiles].used[tiles.begin % slab_tiles * tile_mask_bytes];
  for (Index done = 0; done < tiles.size();) {
    const FrameCursor::Piece piece = cursors_[lane].next(tiles.size() - done);
    const std::uint8_t* mask = used + done * tile_mask_bytes;
    if (piece.pixels == nullptr) {
      functions_.from_planes(piece.planes, pixel_bytes, mask, lane, &layers_[done]);
      done += piece.planes.tiles;
    } else if (pixel_bytes <= max_layers) {
      functions_.from_pixels(piece.pixels, pixel_bytes, mask, lane, layers_[done++]);
    } else {
      pixels_to_floats(piece.pixels, tile_pixels, validity, storage_->floats);
      functions_.from_pixels(reinterpret_cast<const std::byte*>(storage_->floats), sizeof(float), mask, lane,
                             layers_[done++]);
    }
  }
}

void LinearPass::add_turn(Range tiles, const Validity& validity) {
  const std::span<const float> dark = slabs_[tiles.begin / slab_tiles].dark;
  for (Index index = tiles.begin; index < tiles.end; ++index) {
    const Tile tile = functions_.gather(layers_[index - tiles.begin], validity, *storage_);
    const float* tile_dark = dark.empty() ? nullptr : &dark[index % slab_tiles * tile_pixels];
    for (Mean& mean : means_) mean.sums.add(index, tile, tile_dark);
  }
}

void LinearPass::deliver(std::span<const Frame> frames, std::span<const FrameUse> uses, Rows& rows) {
  std::array<BinSums, 128> piece;
  for (Mean& mean : means_) {
    for (Range bins; bins.end < mean.bins;) {
      bins = {bins.end, std::min(bins.end + std::ssize(piece), mean.bins)};
      const std::span<BinSums> sums(piece.data(), bins.size());
      for (Index lane = 0; lane < std::ssize(frames); ++lane) {
        if (!frames[lane].error.empty()) continue;
        mean.sums.read(lane, bins.begin, sums);
        rows.add(uses[lane], mean.output, bins.begin, sums);
      }
      mean.sums.clear(bins);
    }
  }
}

}  // namespace ringfold::kernel
