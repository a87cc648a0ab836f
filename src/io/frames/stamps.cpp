#include "io/frames/stamps.hpp"

#include <filesystem>
#include <map>

#include "io/chunks/frame_hash.hpp"
#include "io/frames/state.hpp"

namespace ringfold::io {

Stamps::Stamps(const Stack& stack) : stack_(stack) {
  const Stack::State& state = stack.state();
  const auto add_text = [](std::uint64_t hash, const std::string& text) {
    return checksum(std::as_bytes(std::span(text)), hash);
  };
  std::map<std::string_view, std::size_t> numbers;
  for (const SourceFile& file : state.files) {
    numbers.emplace(file.path, files_.size());
    files_.push_back(mix_hash(add_text(0, file.path), file.size, file.modified_ns));
  }
  const auto number_of = [&](const std::string& path) {
    return numbers.at(std::filesystem::absolute(path).lexically_normal().native());
  };

  std::vector<bool> is_common(files_.size(), true);
  for (const Segment& segment : state.catalogue.segments()) {
    const Index first_file = state.segment_files[segments_.size()];
    std::fill_n(is_common.begin() + first_file, segment.unopened.size(), false);
    if (state.files[first_file].size < 0) is_common[first_file] = false;
    std::uint64_t hash =
        segment.pieces.empty() ? 0 : hash_of_pixel_format(state.info.shape, type_of(segment));
    for (const Piece& piece : segment.pieces) {
      const Layout& layout = piece.array->layout();
      const std::size_t file = &piece == segment.pieces.data() ? first_file : number_of(layout.address.path);
      is_common[file] = false;
      hash = add_decoding(add_text(mix_hash(hash, files_[file]), layout.address.dataset), layout, 0);
      if (const auto& window = piece.window) hash = add_window(hash, *window, segment.gap_value);
      shares_chunks_ |= !layout.chain.empty() && layout.frames_per_chunk() > 1;
    }
    segments_.push_back(hash);
  }
  // An HDF5 file that only points to frames, as a master or a BLISS file does, has had its say in the
  // segments.
  for (const Stack::State::Input& input : state.inputs) {
    if (!input.address.dataset.empty() && state.info.format.starts_with("HDF5"))
      is_common[number_of(input.address.path)] = false;
  }
  for (std::size_t file = 0; file < files_.size(); ++file) {
    if (is_common[file]) common_ = mix_hash(common_, files_[file]);
  }
}

std::uint64_t Stamps::of(Index frame) const {
  const Catalogue& catalogue = stack_.state().catalogue;
  const Index number = catalogue.segment_of(frame);
  const Segment& segment = catalogue.segments()[number];
  if (!segment.unopened.empty()) {
    const Origin origin = stack_.origin(frame);
    return mix_hash(common_, files_[origin.file], origin.index);
  }
  std::uint64_t hash = mix_hash(common_, segments_[number]);
  const Index index = frame - catalogue.frames_of(number).begin;
  for (const Piece& piece : segment.pieces) hash = mix_hash(hash, piece.first + index * piece.step);
  return hash;
}

}  // namespace ringfold::io
