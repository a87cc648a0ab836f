#include "kernel/robust_pass.hpp"

#include <algorithm>
#include <cmath>

namespace ringfold::kernel {

RobustPass::RobustPass(std::span<const matrix::OutputRule> outputs, std::span<const PackedSlab> slabs,
                       Index pixels)
    : slabs_(slabs) {
  for (Index i = 0; i < std::ssize(outputs); ++i) {
    if (outputs[i].reducer == matrix::Reducer::mean) continue;
    std::vector<Run> runs;
    for (Index slab = 0; slab < std::ssize(slabs); ++slab) {
      const RobustRows& rows = slabs[slab].robust[i];
      std::uint32_t begin = 0;
      for (const BinEnd& bin : rows.bins) {
        runs.push_back({bin.bin, slab, rows.members.subspan(begin, bin.member_end - begin)});
        begin = bin.member_end;
      }
    }
    std::stable_sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) { return a.bin < b.bin; });
    outputs_.push_back({i, outputs[i], std::move(runs)});
  }
  if (!empty()) values_.resize(pixels);
}

void RobustPass::integrate(ByteView pixels, const FrameUse& use, const Validity& validity, Rows& rows) {
  pixels_to_floats(pixels.data(), std::ssize(values_), validity, values_.data());
  for (const Output& output : outputs_) {
    const std::vector<Run>& runs = output.runs;
    std::size_t next = 0;
    for (Index bin = 0; bin < output.rule.bins(); ++bin) {
      samples_.count = 0;
      for (; next < runs.size() && runs[next].bin == bin; ++next) {
        // Runs are short and far apart, which defeats the hardware's own prefetching.
        const std::span<const Member> later = runs[std::min(next + 4, runs.size() - 1)].members;
        for (std::size_t i = 0; i < later.size(); i += 64 / sizeof(Member)) __builtin_prefetch(&later[i]);
        collect(output, runs[next]);
      }
      const BinSums sums = reducer_.reduce(output.rule, samples_);
      rows.add(use, output.index, bin, {&sums, 1});
    }
  }
}

void RobustPass::collect(const Output& output, const Run& run) {
  samples_.reserve_more(std::ssize(run.members));
  const RobustRows slab = slabs_[run.slab].robust[output.index];
  const float* values = &values_[run.slab * matrix::slab_pixels];
  const float floor = output.rule.poisson_floor ? 1 : 0;
  Index at = samples_.count;
  for (const Member& member : run.members) {
    const float raw = values[member.pixel];
    if (std::isnan(raw)) [[unlikely]]
      continue;
    samples_.signal[at] = slab.dark.empty() ? raw : raw - slab.dark[member.pixel];
    samples_.normalization[at] = member.normalization;
    samples_.weight[at] = member.weight;
    samples_.variance[at++] = slab.variance.empty() ? std::max(raw, floor) : slab.variance[member.pixel];
  }
  samples_.count = at;
}

}  // namespace ringfold::kernel
