#include "compute/kernel/robust_pass.hpp"

#include <algorithm>
#include <numeric>

namespace ringfold::kernel {

RobustPass::RobustPass(std::span<const matrix::OutputRule> outputs, std::span<const PackedSlab> slabs,
                       Index pixels, KeptValues& kept, Index most_bytes)
    : slabs_(slabs), kept_(&kept) {
  Index largest_bin = 0;
  for (Index i = 0; i < std::ssize(outputs); ++i) {
    if (outputs[i].reducer == Reducer::mean) continue;
    std::vector<Index> first_run(outputs[i].bins() + 1);
    for (const PackedSlab& slab : slabs) {
      for (const BinEnd& bin : slab.robust[i].bins) ++first_run[bin.bin + 1];
    }
    std::partial_sum(first_run.begin(), first_run.end(), first_run.begin());
    std::vector<Run> runs(first_run.back());
    std::vector<Index> next = first_run;
    std::vector<Index> members(outputs[i].bins());
    for (std::uint32_t slab = 0; slab < slabs.size(); ++slab) {
      const RobustRows& rows = slabs[slab].robust[i];
      std::uint32_t begin = 0;
      for (const BinEnd& bin : rows.bins) {
        runs[next[bin.bin]++] = {&rows.members[begin], bin.member_end - begin, slab};
        largest_bin = std::max(largest_bin, members[bin.bin] += bin.member_end - begin);
        begin = bin.member_end;
      }
    }
    outputs_.push_back({i, outputs[i], std::move(runs), std::move(first_run)});
  }
  if (empty()) return;
  // Batches of 16 are cut into equal parts.
  while (most_frames_ > 1 && bytes(pixels, largest_bin, most_frames_) > most_bytes) most_frames_ /= 2;
  pixels_.resize(largest_bin + RobustBin::ahead);
  sums_.resize(lanes);
}

Index RobustPass::bytes(Index pixels, Index members, Index frames) {
  return KeptValues::bytes(pixels, frames) +
         members * (Index{sizeof(BinPixel)} + RobustScratch::bytes_per_pixel(frames));
}

void RobustPass::deliver(const Batch& batch) {
  constexpr Index pixels_between_pauses = Index{1} << 20;
  const RobustFunction reduce = robust_function();
  Index since_pause = 0;
  for (const Output& output : outputs_) {
    for (Range bins; bins.end < output.rule.bins();) {
      bins = {bins.end, std::min(bins.end + BinRun::most_bins, output.rule.bins())};
      for (Index i = 0; i < bins.size(); ++i) {
        const std::span<const BinPixel> pixels = collect(output, bins.begin + i);
        std::array<BinSums, lanes> sums{};
        if (!pixels.empty())
          reduce({output.rule, pixels, kept_->data(), batch.size()}, scratch_, sums.data());
        for (Index lane = 0; lane < batch.size(); ++lane) sums_[lane].set(i, sums[lane]);
        since_pause += std::ssize(pixels);
        if (since_pause < pixels_between_pauses || !batch.between) continue;
        since_pause = 0;
        batch.between();
      }
      for (Index lane = 0; lane < batch.size(); ++lane) batch.deliver(lane, output.index, bins, sums_[lane]);
    }
  }
}

std::span<const BinPixel> RobustPass::collect(const Output& output, Index bin) {
  const KeptValues& kept = *kept_;
  BinPixel* to = pixels_.data();
  for (Index next = output.first_run[bin]; next < output.first_run[bin + 1]; ++next) {
    // Runs are short and far apart, which defeats the hardware's own prefetching.
    const Run& later = output.runs[std::min(next + 4, std::ssize(output.runs) - 1)];
    for (std::size_t i = 0; i < later.size; i += 64 / sizeof(Member)) __builtin_prefetch(later.members + i);
    const Run& run = output.runs[next];
    const RobustRows slab = slabs_[run.slab].robust[output.index];
    const std::size_t first_pixel = run.slab * matrix::slab_pixels;
    for (const Member& member : std::span(run.members, run.size)) {
      *to++ = {kept.place_of(first_pixel + member.pixel), member.weight, member.normalization,
               slab.dark.empty() ? 0 : slab.dark[member.pixel],
               slab.variance.empty() ? 0 : slab.variance[member.pixel]};
    }
  }
  return {pixels_.data(), to};
}

}  // namespace ringfold::kernel
