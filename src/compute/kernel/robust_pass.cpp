#include "compute/kernel/robust_pass.hpp"

#include <algorithm>
#include <cmath>

namespace ringfold::kernel {

RobustPass::RobustPass(std::span<const matrix::OutputRule> outputs, std::span<const PackedSlab> slabs,
                       Index pixels)
    : slabs_(slabs) {
  for (Index i = 0; i < std::ssize(outputs); ++i) {
    if (outputs[i].reducer == Reducer::mean) continue;
    std::vector<Run> runs;
    for (Index slab = 0; slab < std::ssize(slabs); ++slab) {
      const RobustRows& rows = slabs[slab].robust[i];
      std::uint32_t begin = 0;
      for (const BinEnd& bin : rows.bins) {
        runs.push_back({bin.bin, slab, rows.members.subspan(begin, bin.member_end - begin)});
        begin = bin.member_end;
      }
    }
    std::stable_sort(runs.begin(), runs.end(),
                     [](const Run& a, const Run& b) { return a.bin / group_bins < b.bin / group_bins; });
    outputs_.push_back({i, outputs[i], std::move(runs)});
  }
  if (!empty()) values_.resize(pixels);
}

void RobustPass::integrate(ByteView pixels, const FrameUse& use, const Validity& validity, Rows& rows) {
  pixels_to_floats(pixels.data(), std::ssize(values_), validity, values_.data());
  for (const Output& output : outputs_) {
    const std::vector<Run>& runs = output.runs;
    std::size_t next = 0;
    for (Index first = 0; first < output.rule.bins(); first += group_bins) {
      const Index count = std::min(group_bins, output.rule.bins() - first);
      for (Samples& samples : samples_) samples.count = 0;
      for (; next < runs.size() && runs[next].bin < first + count; ++next) {
        // Runs are short and far apart, which defeats the hardware's own prefetching.
        const std::span<const Member> later = runs[std::min(next + 2 * group_bins, runs.size() - 1)].members;
        for (std::size_t i = 0; i < later.size(); i += 64 / sizeof(Member)) __builtin_prefetch(&later[i]);
        const Run& soon = runs[std::min(next + group_bins, runs.size() - 1)];
        if (soon.bin == first || soon.bin == first + count - 1) {
          for (const Member& member : soon.members)
            __builtin_prefetch(&values_[soon.slab * matrix::slab_pixels + member.pixel]);
        }
        collect(output, runs[next], samples_[runs[next].bin - first]);
      }
      std::array<BinSums, group_bins> sums;
      for (Index i = 0; i < count; ++i) sums[i] = reducer_.reduce(output.rule, samples_[i]);
      rows.add(use, output.index, first, std::span(sums).first(count));
    }
  }
}

void RobustPass::collect(const Output& output, const Run& run, Samples& samples) const {
  samples.reserve_more(std::ssize(run.members));
  const RobustRows slab = slabs_[run.slab].robust[output.index];
  const float* values = &values_[run.slab * matrix::slab_pixels];
  const float floor = output.rule.poisson_floor ? 1 : 0;
  Index at = samples.count;
  for (const Member& member : run.members) {
    const float raw = values[member.pixel];
    if (std::isnan(raw)) [[unlikely]]
      continue;
    samples.signal[at] = slab.dark.empty() ? raw : raw - slab.dark[member.pixel];
    samples.normalization[at] = member.normalization;
    samples.weight[at] = member.weight;
    samples.variance[at++] = slab.variance.empty() ? std::max(raw, floor) : slab.variance[member.pixel];
  }
  samples.count = at;
}

}  // namespace ringfold::kernel
