#include "compute/kernel/pass.hpp"

#include <algorithm>

namespace ringfold::kernel {
namespace {

/// So few frames are quicker one by one than with most lanes idle.
constexpr Index few_frames = 3;

}  // namespace

Pass::Pass(std::span<const matrix::OutputRule> outputs, std::vector<PackedSlab> slabs,
           const DetectorMatrix& matrix, KeptValues& kept, Index robust_bytes)
    : slabs_(std::move(slabs)),
      pixels_(matrix.pixels),
      invalid_(matrix.invalid),
      converted_(PixelType::f32, {}),
      robust_(outputs, slabs_, pixels_, kept, robust_bytes),
      layers_(turn_bytes / tile_pixels),
      storage_(std::make_unique<TileStorage>()) {
  for (Index i = 0; i < std::ssize(outputs); ++i) {
    if (outputs[i].reducer != Reducer::mean) continue;
    std::vector<LinearColumns> columns;
    columns.reserve(slabs_.size());
    for (const PackedSlab& slab : slabs_) columns.push_back(slab.linear[i]);
    matrix::OutputRule rule = outputs[i];
    std::optional<Spreader> spreader;
    if (!matrix.regroupings.empty() && matrix.regroupings[i])
      rule.shape = {spreader.emplace(matrix.regroupings[i], rule.error_model).groups()};
    means_.push_back({i, outputs[i].bins(), Accumulator(rule, std::move(columns)), std::move(spreader)});
  }
}

Index Pass::batch_size(Index waiting) const {
  if (!robust_.empty()) return std::min(waiting, robust_.most_frames());
  return waiting <= few_frames ? 1 : waiting;
}

void Pass::integrate(const Batch& batch) {
  const std::span<Frame> frames = batch.frames;
  const Validity& validity = validity_.try_emplace(frames[0].type, frames[0].type, invalid_).first->second;
  const Index turn_pixels = turn_bytes / size_of(validity.type);
  for (Index lane = 0; lane < batch.size(); ++lane) {
    attempt(frames[lane], [&] { cursors_[lane].open(frames[lane], pixels_, turn_pixels, block_); });
  }
  const Index lane_count = batch.size() == 1 ? 1 : lanes;
  functions_ = layer_functions(lane_count);
  if (!robust_.empty()) robust_.kept().begin(pixels_, batch.size(), lane_count);
  for (Mean& mean : means_) mean.sums.begin_batch(lane_count);

  const Index tiles = ceil_div(pixels_, tile_pixels);
  for (Range turn; turn.end < tiles;) {
    turn = {turn.end, std::min(turn.end + turn_pixels / tile_pixels, tiles)};
    for (Index lane = 0; lane < lane_count; ++lane) {
      if (lane < batch.size() && attempt(frames[lane], [&] { decode_turn(lane, turn, validity); })) continue;
      for (Index i = 0; i < turn.size(); ++i) layers_[i].depth[lane] = 0;
    }
    add_turn(turn, size_of(validity.type) > max_layers ? converted_ : validity);
  }
  deliver_means(batch);
  robust_.deliver(batch);
}

void Pass::decode_turn(Index lane, Range tiles, const Validity& validity) {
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

void Pass::add_turn(Range tiles, const Validity& validity) {
  for (Index index = tiles.begin; index < tiles.end; ++index) {
    const Tile tile = functions_.gather(layers_[index - tiles.begin], validity, *storage_);
    for (Mean& mean : means_) mean.sums.add(index, tile);
    if (!robust_.empty()) robust_.kept().add(tile);
  }
}

void Pass::spread_groups(const Batch& batch, Mean& mean, Spreader& spreader) {
  BinRun sums{};
  Range groups;
  const std::function<void(Index)> spread = [&](Index lane) {
    spreader.add(lane, batch.uses[lane].placement->wavelength_m, groups, sums);
  };
  while (groups.end < spreader.groups()) {
    groups = {groups.end, std::min(groups.end + BinRun::most_bins, spreader.groups())};
    mean.sums.read(groups, batch.size(), sums, spread);
    mean.sums.clear(groups);
  }
  for (Index lane = 0; lane < batch.size(); ++lane) {
    for (Range bins; bins.end < mean.bins;) {
      bins = {bins.end, std::min(bins.end + BinRun::most_bins, mean.bins)};
      spreader.take(lane, bins, sums);
      batch.deliver(lane, mean.output, bins, sums);
    }
  }
}

void Pass::deliver_means(const Batch& batch) {
  BinRun sums{};
  for (Mean& mean : means_) {
    if (mean.spreader) {
      spread_groups(batch, mean, *mean.spreader);
      continue;
    }
    Range bins;
    const std::function<void(Index)> deliver = [&](Index lane) {
      batch.deliver(lane, mean.output, bins, sums);
    };
    while (bins.end < mean.bins) {
      bins = {bins.end, std::min(bins.end + BinRun::most_bins, mean.bins)};
      mean.sums.read(bins, batch.size(), sums, deliver);
      mean.sums.clear(bins);
    }
  }
}

}  // namespace ringfold::kernel
