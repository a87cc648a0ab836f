#include "io/formats/hdf5/filters.hpp"

#include <array>

namespace ringfold::io {
namespace {

using codec::Kind;

// Numbers from the HDF Group's register of filters.
constexpr H5Z_filter_t lzf_filter = 32000;
constexpr H5Z_filter_t blosc_filter = 32001;
constexpr H5Z_filter_t lz4_filter = 32004;
constexpr H5Z_filter_t bitshuffle_filter = 32008;
constexpr H5Z_filter_t zstd_filter = 32015;
constexpr H5Z_filter_t blosc2_filter = 32026;

/// Those that a filter does not have are 0.
using Parameters = std::array<unsigned, 8>;

std::optional<codec::Step> step_of(H5Z_filter_t filter, const Parameters& values, Index element_bytes) {
  const auto size_at = [&](std::size_t i) { return values.at(i) > 0 ? Index{values.at(i)} : element_bytes; };
  // clang-format off
  switch (filter) {
    case H5Z_FILTER_DEFLATE: return codec::Step{Kind::zlib};
    case H5Z_FILTER_SHUFFLE: return codec::Step{Kind::shuffle, size_at(0)};
    case H5Z_FILTER_FLETCHER32: return codec::Step{Kind::fletcher32};
    case lzf_filter: return codec::Step{Kind::lzf};
    case blosc_filter: return codec::Step{Kind::blosc};
    case lz4_filter: return codec::Step{Kind::lz4_blocks};
    case zstd_filter: return codec::Step{Kind::zstd};
    case blosc2_filter: return codec::Step{Kind::blosc2};
    case bitshuffle_filter: break;
    default: return std::nullopt;
  }
  // clang-format on
  // Two version numbers, the element size, the block size in elements and the compressor.
  const Index size = size_at(2);
  if (size > 8) return std::nullopt;
  if (values[4] == 0) return codec::Step{Kind::bitshuffle, size, 0, size * values[3]};
  if (values[4] == 2) return codec::Step{Kind::bitshuffle_lz4, size};
  if (values[4] == 3) return codec::Step{Kind::bitshuffle_zstd, size};
  return std::nullopt;
}

unsigned chunk_elements(hid_t creation) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank =
      h5::check(H5Pget_chunk(creation, H5S_MAX_RANK, extents.data()), "cannot read the chunk shape");
  hsize_t count = 1;
  for (int axis = 0; axis < rank; ++axis) count *= extents.at(axis);
  return static_cast<unsigned>(count);
}

/// Stands in for a plug-in while a dataset is created. A real one would rewrite the parameters given to it.
void register_placeholder(H5Z_filter_t filter, const char* name) {
  const auto refuse = [](unsigned, std::size_t, const unsigned*, std::size_t, std::size_t*, void**) {
    return std::size_t{0};
  };
  const H5Z_class2_t placeholder{H5Z_CLASS_T_VERS, filter, 1, 1, name, nullptr, nullptr, refuse};
  h5::check(H5Zregister(&placeholder), "cannot declare the filter {}", name);
}

void set_filter(hid_t creation, const codec::Step& step) {
  const auto plug_in = [creation](H5Z_filter_t filter, const char* name,
                                  const std::vector<unsigned>& values) {
    register_placeholder(filter, name);
    return H5Pset_filter(creation, filter, H5Z_FLAG_OPTIONAL, values.size(), values.data());
  };
  const auto size = static_cast<unsigned>(step.element_bytes);
  const auto block = static_cast<unsigned>(step.block_bytes);
  const auto level = [&](unsigned usual) {
    return step.level > 0 ? static_cast<unsigned>(step.level) : usual;
  };
  herr_t status = 0;
  // clang-format off
  switch (step.kind) {
    case Kind::zlib: status = H5Pset_deflate(creation, std::min(level(4), 9U)); break;
    case Kind::shuffle: status = H5Pset_shuffle(creation); break;
    case Kind::fletcher32: status = H5Pset_fletcher32(creation); break;
    case Kind::bitshuffle: status = plug_in(bitshuffle_filter, "bitshuffle", {0, 4, size, block / size, 0}); break;
    case Kind::bitshuffle_lz4: status = plug_in(bitshuffle_filter, "bitshuffle", {0, 4, size, block / size, 2}); break;
    case Kind::bitshuffle_zstd:
      status = plug_in(bitshuffle_filter, "bitshuffle", {0, 4, size, block / size, 3, level(3)});
      break;
    case Kind::lz4_blocks: status = plug_in(lz4_filter, "lz4", {block}); break;
    case Kind::zstd: status = plug_in(zstd_filter, "zstd", {level(3)}); break;
    case Kind::blosc:
      status = plug_in(blosc_filter, "blosc", {2, 2, size, size * chunk_elements(creation), level(5), 2, 1});
      break;
    default: throw Refused("HDF5 has no filter for {}; choose another codec", codec::name_of({step}));
  }
  // clang-format on
  h5::check(status, "cannot declare the filter {}", codec::name_of({step}));
}

}  // namespace

Pipeline pipeline_of(hid_t creation, Index element_bytes, bool ask_library) {
  Pipeline pipeline;
  std::vector<std::pair<H5Z_filter_t, std::string>> filters;
  const int count = h5::check(H5Pget_nfilters(creation), "cannot read a dataset's filters");
  for (int i = 0; i < count; ++i) {
    Parameters values{};
    std::size_t value_count = values.size();
    std::array<char, 24> name{};
    const H5Z_filter_t filter = h5::check(
        H5Pget_filter2(creation, i, nullptr, &value_count, values.data(), name.size(), name.data(), nullptr),
        "cannot read a dataset's filters");
    const std::string_view text(name.data());
    filters.emplace_back(
        filter, fmt::format("filter {}{}", filter,
                            text.empty() ? "" : fmt::format(" ({})", text.substr(0, text.find(';')))));
    const auto step = step_of(filter, values, element_bytes);
    if (step && codec::is_available(step->kind)) {
      pipeline.chain.push_back(*step);
    } else {
      pipeline.foreign.push_back(filters.back().second);
    }
  }
  for (const auto& [filter, name] : filters) {
    if ((ask_library || !pipeline.foreign.empty()) && H5Zfilter_avail(filter) <= 0)
      pipeline.absent.push_back(name);
  }
  return pipeline;
}

void set_filters(hid_t creation, const codec::Chain& chain) {
  for (const codec::Step& step : chain) set_filter(creation, step);
}

}  // namespace ringfold::io
