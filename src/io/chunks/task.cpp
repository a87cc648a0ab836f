#include "io/chunks/task.hpp"

#include "base/file.hpp"

namespace ringfold::io {

std::pair<Index, const codec::Step*> applied_steps(const codec::Chain& chain, std::uint32_t skipped) {
  std::pair<Index, const codec::Step*> applied{0, nullptr};
  for (const codec::Step& step : chain) {
    if ((skipped & 1U) == 0) applied = {applied.first + 1, &step};
    skipped >>= 1;
  }
  return applied;
}

std::optional<Encoding> kernel_encoding(const Layout& layout, std::uint32_t skipped) {
  const auto [count, step] = applied_steps(layout.chain, skipped);
  if (count != 1 || layout.frames_per_chunk() != 1) return std::nullopt;
  if (step->kind == codec::Kind::blosc) return Encoding::blosc_planes;
  if (step->element_bytes != size_of(layout.type)) return std::nullopt;
  if (step->kind == codec::Kind::bitshuffle_lz4) return Encoding::bitshuffle_lz4;
  if (step->kind == codec::Kind::bitshuffle_zstd) return Encoding::bitshuffle_zstd;
  return std::nullopt;
}

bool is_kernel_chunk(const Layout& layout, std::uint32_t skipped) {
  const std::optional<Encoding> encoding = kernel_encoding(layout, skipped);
  return encoding && encoding != Encoding::blosc_planes;
}

ReadMethod read_method_of(const Task& task, const Group& group) {
  if (group.parts.empty()) return ReadMethod::failed;
  const Part& part = group.parts.front();
  const Layout& layout = task.layouts[part.layout];
  if (group.parts.size() > 1 || part.window || !layout.has_whole_frames() || layout.type != group.type)
    return ReadMethod::assembled;
  const Chunk& chunk = part.chunks.front().second;
  if (chunk.kind == Chunk::Kind::fetched && is_kernel_chunk(layout, 0)) return ReadMethod::fetched;
  if (chunk.kind != Chunk::Kind::bytes) return ReadMethod::decoded;
  if (chunk.fill_if_absent && !file_exists(chunk.file)) return ReadMethod::decoded;
  const bool is_plain = applied_steps(layout.chain, chunk.skipped).first == 0;
  return is_plain || is_kernel_chunk(layout, chunk.skipped) ? ReadMethod::streamed : ReadMethod::decoded;
}

}  // namespace ringfold::io
