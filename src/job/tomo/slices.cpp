#include "job/tomo/slices.hpp"

#include <algorithm>
#include <cstring>

#include "base/file.hpp"
#include "compute/steps/sinogram.hpp"
#include "io/h5/read.hpp"
#include "job/pass/memory.hpp"

namespace ringfold::tomo {

using steps::block_bins;

Slices::Slices(job::Team& team, std::span<const results::Result> input, const Geometry& geometry,
               Index memory_bytes)
    : team_(team), input_(input), geometry_(geometry) {
  Index blocks = 0;
  for (const results::Result& output : input) blocks += ceil_div(output.expect("I").elements(), block_bins);
  const Index block_bytes = steps::Sinograms::bytes(geometry.placement);
  const Index slice_bytes = geometry.voxels() * block_bins * Index{sizeof(float)};
  const Index at_once =
      std::clamp<Index>((memory_bytes - slice_bytes) / block_bytes, 1, ceil_div(blocks, team.size()));
  stays_in_memory_ = team.size() == 1 && input.size() == 1 && input[0].expect("I").shape.size() == 1 &&
                     blocks * std::max(block_bytes, slice_bytes) + slice_bytes <= memory_bytes;
  job::check_memory(
      team, at_once * (stays_in_memory_ ? std::max(block_bytes, slice_bytes) : block_bytes) + slice_bytes,
      "lower --memory, or use fewer ranks on each node");
  for (Index output = 0; output < std::ssize(input); ++output) {
    const results::Column& column = input[output].expect("I");
    const Index bins = column.shape.back();
    for (Index sector = 0; sector < column.elements() / bins; ++sector) {
      for (Index first = 0; first < bins; first += at_once * block_bins)
        strips_.push_back({output, sector, {first, std::min(bins, first + at_once * block_bins)}});
    }
  }
}

std::string Slices::path_of(Index strip) const { return fmt::format("{}{}.tmp", prefix_, strip); }

void Slices::make(Index number, const Heartbeat& heartbeat) {
  const Strip& strip = strips_[number];
  const results::Result& result = input_[strip.output];
  const results::Column& column = result.expect("I");
  const auto empty = static_cast<float>(result.pattern().empty);
  const Index width = strip.bins.size();
  std::vector<steps::Sinograms> blocks;
  for (Index first = 0; first < width; first += block_bins) blocks.emplace_back(geometry_.placement, empty);

  const h5::Handle dataset = h5::open(h5::open_file(result.path()), column.path);
  const Index most_rows = ceil_div(Index{1} << 17, width);
  std::vector<float> values;
  for (Index first = 0; first < result.rows(); first += most_rows) {
    const Index rows = std::min(most_rows, result.rows() - first);
    std::vector start{first, strip.bins.begin};
    std::vector count{rows, width};
    if (column.shape.size() == 2) {
      start.insert(start.begin() + 1, strip.sector);
      count.insert(count.begin() + 1, 1);
    }
    values.resize(rows * width);
    h5::read_box(dataset, start, count, PixelType::f32, std::as_writable_bytes(std::span(values)));
    for (Index bin = 0; bin < width; bin += block_bins) {
      for (Index row = 0; row < rows; ++row)
        blocks[bin / block_bins].add(
            first + row,
            {&values[row * width + bin], static_cast<std::size_t>(std::min(block_bins, width - bin))});
    }
    heartbeat();
  }

  File file = stays_in_memory_ ? File() : File(path_of(number), File::Mode::create);
  codec::AlignedVector<float> slice;
  for (Index block = 0; block < std::ssize(blocks); ++block) {
    steps::Sinograms sinograms = std::move(blocks[block]);  // The next slice can then have their memory.
    sinograms.fill_gaps();
    if (geometry_.subtract_air) sinograms.subtract_air();
    codec::AlignedVector<float>& to = stays_in_memory_ ? kept_.emplace_back() : slice;
    steps::back_project(geometry_.placement, sinograms, geometry_.axis, to, heartbeat);
    const ByteView bytes = std::as_bytes(std::span(slice));
    if (file.is_open()) file.write(block * std::ssize(bytes), bytes);
  }
  if (file.is_open()) file.close();
}

void Slices::reconstruct(const results::Target& target, const Observer& observer) {
  prefix_ = fmt::format("{}/{}-slices-", target.folder, target.run);
  job::Farm farm;
  farm.work.todo = {{0, std::ssize(strips_)}};
  farm.work.max_task = 1;
  farm.work.reissue = false;
  farm.perform = [&](Range strip, ByteView, const Heartbeat& heartbeat) {
    make(strip.begin, heartbeat);
    return Bytes{};
  };
  const auto as_voxels = [&](const Progress& strips) {
    const auto [done, all, seconds] = strips;
    observer.progress({done * geometry_.voxels() / all, geometry_.voxels(), seconds});
  };
  job::run_farm(team_, farm, {observer.notice, as_voxels});
}

void Slices::read(std::span<const Index> voxels, const RowLayout& layout, std::span<std::byte> rows) {
  for (Index number = 0; number < std::ssize(strips_); ++number) {
    const Strip& strip = strips_[number];
    const RowField& field = layout.columns[strip.output];
    const File file = stays_in_memory_ ? File() : File(path_of(number));
    for (Index first = 0, end = 1; first < std::ssize(voxels); first = end++) {
      while (end < std::ssize(voxels) && voxels[end] == voxels[end - 1] + 1) ++end;
      buffer_.resize((end - first) * block_bins);
      for (Index bin = strip.bins.begin; bin < strip.bins.end; bin += block_bins) {
        const Index before = (bin - strip.bins.begin) * geometry_.voxels() + voxels[first] * block_bins;
        if (file.is_open())
          file.read(before * Index{sizeof(float)}, std::as_writable_bytes(std::span(buffer_)));
        std::byte* to = &rows[first * layout.row_bytes + field.offset +
                              (strip.sector * field.shape.back() + bin) * sizeof(float)];
        const std::size_t bytes = std::min(block_bins, strip.bins.end - bin) * sizeof(float);
        const float* const from =
            file.is_open() ? buffer_.data() : &kept_[bin / block_bins][voxels[first] * block_bins];
        for (Index row = 0; row < end - first; ++row)
          std::memcpy(to + row * layout.row_bytes, from + row * block_bins, bytes);
      }
    }
  }
}

}  // namespace ringfold::tomo
