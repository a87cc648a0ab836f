#include "io/formats/zarr/writer.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/file.hpp"
#include "io/formats/npy/npz_writer.hpp"

namespace ringfold::io {
namespace {

using Json = nlohmann::json;

void write_json(const std::string& path, const Json& json) {
  replace_file(path, json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n");
}

Json to_json(const Attributes& attributes) {
  Json object = Json::object();
  for (const auto& attribute : attributes) {
    std::visit([&](const auto& value) { object[attribute.first] = value; }, attribute.second);
  }
  return object;
}

/// The name and the settings. Levels matter only to a program that adds to the array.
std::pair<std::string, Json> describe(const codec::Step& step, int version) {
  const auto level_or = [&](int usual) { return step.level == 0 ? usual : step.level; };
  const std::string numcodecs = version == 2 ? "" : "numcodecs.";
  switch (step.kind) {
    case codec::Kind::zstd:
      if (version == 2) return {"zstd", {{"level", level_or(3)}}};
      return {"zstd", {{"level", level_or(3)}, {"checksum", false}}};
    case codec::Kind::gzip:
      return {"gzip", {{"level", std::min(level_or(4), 9)}}};
    case codec::Kind::lz4_sized:
      return {numcodecs + "lz4", {{"acceleration", 1}}};
    case codec::Kind::shuffle:
      return {numcodecs + "shuffle", {{"elementsize", step.element_bytes}}};
    case codec::Kind::blosc: {
      Json settings{{"cname", "lz4"}, {"clevel", level_or(5)}, {"shuffle", 2}, {"blocksize", 0}};
      if (version == 3) settings.update({{"shuffle", "bitshuffle"}, {"typesize", step.element_bytes}});
      return {"blosc", settings};
    }
    default:
      throw Failed("internal error: Zarr has no codec {}", codec::name_of({step}));
  }
}

Json version_2(const ZarrLayout& array) {
  Json filters;
  Json compressor;
  for (const codec::Step& step : array.chain) {
    if (!compressor.is_null()) filters.push_back(compressor);
    const auto [name, settings] = describe(step, 2);
    compressor = settings;
    compressor["id"] = name;
  }
  // Every chunk is written, and xarray would take a fill value for a mark of missing data.
  return {{"zarr_format", 2},
          {"shape", array.shape},
          {"chunks", array.chunk_shape},
          {"dtype", numpy_type(array.type)},
          {"order", "C"},
          {"fill_value", nullptr},
          {"filters", filters},
          {"compressor", compressor},
          {"dimension_separator", "."}};
}

Json named(const std::string& name, const Json& settings) {
  return {{"name", name}, {"configuration", settings}};
}

Json version_3(const ZarrLayout& array, const Attributes& attributes) {
  Json codecs = Json::array();
  codecs.push_back(named("bytes", {{"endian", "little"}}));
  for (const codec::Step& step : array.chain) {
    const auto [name, settings] = describe(step, 3);
    codecs.push_back(named(name, settings));
  }
  return {{"zarr_format", 3},
          {"node_type", "array"},
          {"shape", array.shape},
          {"data_type", name_of(array.type)},
          {"chunk_grid", named("regular", {{"chunk_shape", array.chunk_shape}})},
          {"chunk_key_encoding", named("default", {{"separator", "."}})},
          {"fill_value", 0},
          {"codecs", codecs},
          {"attributes", to_json(attributes)}};
}

}  // namespace

void create_zarr_group(const std::string& path, int version, const Attributes& attributes) {
  make_directory(path);
  if (version == 3)
    return write_json(path + "/zarr.json",
                      {{"zarr_format", 3}, {"node_type", "group"}, {"attributes", to_json(attributes)}});
  write_json(path + "/.zgroup", {{"zarr_format", 2}});
  write_json(path + "/.zattrs", to_json(attributes));
}

void ZarrWriter::create(const Attributes& attributes) const {
  make_directory(path_);
  if (array_.version == 3) return write_json(path_ + "/zarr.json", version_3(array_, attributes));
  write_json(path_ + "/.zarray", version_2(array_));
  write_json(path_ + "/.zattrs", to_json(attributes));
}

Index ZarrWriter::write_chunk(Index chunk, ByteView values) {
  std::string key;
  Index chunk_bytes = size_of(array_.type);
  for (auto axis = std::ssize(array_.shape) - 1; axis >= 0; --axis) {
    const Index chunks = ceil_div(array_.shape[axis], array_.chunk_shape[axis]);
    key = fmt::format(".{}{}", chunk % chunks, key);
    chunk /= chunks;
    chunk_bytes *= array_.chunk_shape[axis];
  }
  Bytes padded;
  if (std::ssize(values) < chunk_bytes) {
    padded.assign(values.begin(), values.end());
    padded.resize(chunk_bytes);
    values = padded;
  }
  if (!array_.chain.empty()) {
    codec::encode(array_.chain, values, stored_);
    values = stored_;
  }
  if (key.empty() && array_.version == 2) key = ".0";  // A scalar.
  File file(path_ + "/" + (array_.version == 3 ? fmt::format("c{}", key) : key.substr(1)),
            File::Mode::create);
  file.write(0, values);
  file.close();
  return std::ssize(values);
}

}  // namespace ringfold::io
