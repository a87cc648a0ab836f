#include "io/formats/zarr/metadata.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/parts/element.hpp"

namespace ringfold::io {
namespace {

using Json = nlohmann::json;

/// Thrown with the cause alone.
class Unreadable : public Failed {
 public:
  using Failed::Failed;
};

/// Python writes NaN and Infinity bare, which JSON forbids. Attributes often hold them.
std::string quote_non_finite(std::string_view text) {
  std::string quoted;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = in_string && text.front() == '\\' ? 2 : 1;
    if (text.front() == '"') in_string = !in_string;
    const char* quote = "";
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !text.starts_with(word)) continue;
      length = word.size();
      quote = "\"";
    }
    quoted.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(std::min(length, text.size()));
  }
  return quoted;
}

Json parse_json(std::string_view text) {
  const auto shallow = [](int depth, Json::parse_event_t event, const Json& parsed) {
    constexpr int deepest = 200;
    if (depth > deepest) throw Unreadable("its metadata are nested too deeply");
    return !(depth == 1 && event == Json::parse_event_t::key && parsed == "attributes");
  };
  return Json::parse(quote_non_finite(clean_text(text)), shallow);
}

template <class Parse>
auto naming_errors(const Address& address, Parse parse) {
  try {
    return parse();
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw Refused("{}: its Zarr metadata are not valid ({}); write the array again", address.text(),
                  in_quotes(what.substr(what.find(']') + 2)));
  } catch (const Unreadable& error) {
    throw Refused("{}: {}; write it again with zarr-python's default settings", address.text(), error.what());
  }
}

std::vector<Index> extents(const Json& list) {
  const auto is_count = [](const Json& value) { return value.is_number_unsigned(); };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_count))
    throw Unreadable("a shape is not a list of counts");
  return list.get<std::vector<Index>>();
}

double parse_float_fill(const Json& value) {
  if (!value.is_string()) return value.get<double>();
  if (const auto number = to_number(value.get<std::string>())) return *number;
  throw Unreadable("the fill value {} is not a number", in_quotes(value.dump()));
}

std::uint64_t parse_fill(const Json& value, PixelType type) {
  std::uint64_t bits = 0;
  if (value.is_null()) return bits;  // As zarr-python reads it.
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (const auto* text = value.get_ptr<const std::string*>(); text != nullptr && text->starts_with("0x")) {
    const char* end = text->data() + text->size();
    if (std::from_chars(text->data() + 2, end, bits, 16).ptr == end) return bits;
  }
  with_pixel_type(type, [&](auto pixel) {
    using Pixel = decltype(pixel);
    if constexpr (std::is_floating_point_v<Pixel>) {
      pixel = static_cast<Pixel>(parse_float_fill(value));
    } else if (value.is_number_integer() || (value.is_number() && std::abs(value.get<double>()) < 0x1p53)) {
      pixel = static_cast<Pixel>(value.get<std::int64_t>());
    } else {
      throw Unreadable("the fill value {} is not an integer", in_quotes(value.dump()));
    }
    std::memcpy(&bits, &pixel, sizeof pixel);
  });
  return bits;
}

/// A codec from bytes to bytes, by its name in numcodecs or in Zarr 3.
codec::Step parse_step(std::string name, const Json& settings, Index element_bytes) {
  using enum codec::Kind;
  static const std::map<std::string, codec::Kind> kinds{
      {"blosc", blosc},   {"zstd", zstd},       {"gzip", gzip},     {"zlib", zlib},
      {"lz4", lz4_sized}, {"shuffle", shuffle}, {"crc32c", crc32c}, {"fletcher32", fletcher32}};
  if (constexpr std::string_view prefix = "numcodecs."; name.starts_with(prefix))
    name.erase(0, prefix.size());
  const auto found = kinds.find(name);
  if (found == kinds.end() || settings.value("location", Json("end")) == "start")
    throw Unreadable("the Zarr codec {} cannot be read", in_quotes(name));
  if (found->second == shuffle) {
    const Index size = extents(Json::array({settings.value("elementsize", Json(4U))})).front();
    element_bytes = std::max<Index>(1, limits::check(size, 255, "a Zarr shuffle's element bytes"));
  }
  return {found->second, element_bytes};
}

codec::Step transpose_step(const Layout& layout, std::vector<Index> order) {
  return {.kind = codec::Kind::transpose,
          .element_bytes = size_of(layout.type),
          .shape = layout.chunk_shape,
          .order = std::move(order)};
}

std::vector<Index> c_order(std::size_t axes) {
  std::vector<Index> order(axes);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

std::vector<Index> fortran_order(std::size_t axes) {
  std::vector<Index> order = c_order(axes);
  std::reverse(order.begin(), order.end());
  return order;
}

char parse_separator(const Json& value, char otherwise) {
  if (value.is_null()) return otherwise;
  if (value != "." && value != "/") throw Unreadable("the separator of its chunk keys is neither . nor /");
  return value.get<std::string>().front();
}

ZarrMetadata parse_version_2(const Json& json, const Address& address) {
  if (!json.at("dtype").is_string()) throw Unreadable("it holds records with named fields");
  const Element element = parse_numpy_type(json.at("dtype").get<std::string>(), address.text());
  ZarrMetadata metadata;
  Layout& layout = metadata.layout;
  layout = {address, extents(json.at("shape")), extents(json.at("chunks")), element.type, element.chain()};
  metadata.fill = parse_fill(json.value("fill_value", Json()), element.type);
  metadata.key_separator = parse_separator(json.value("dimension_separator", Json()), '.');

  const std::string order = json.value("order", "C");
  if (order != "C" && order != "F") throw Unreadable("its order is neither C nor F");
  if (order == "F")
    layout.chain.insert(layout.chain.begin(), transpose_step(layout, fortran_order(layout.shape.size())));
  Json codecs = json.value("filters", Json());
  if (!json.at("compressor").is_null()) codecs.push_back(json.at("compressor"));
  for (const Json& codec : codecs)
    layout.chain.push_back(parse_step(codec.at("id").get<std::string>(), codec, size_of(element.type)));
  return metadata;
}

/// An extension point of Zarr 3 is a name, or an object with a name and settings.
std::string name_in(const Json& point) {
  return (point.is_string() ? point : point.at("name")).get<std::string>();
}
Json settings_in(const Json& point) {
  return point.is_object() ? point.value("configuration", Json::object()) : Json::object();
}

/// The order after one more transpose.
std::vector<Index> permuted(const std::vector<Index>& order, const Json& by) {
  const std::size_t axes = order.size();
  const std::vector<Index> next = by == "F" ? fortran_order(axes) : by == "C" ? c_order(axes) : extents(by);
  if (!std::is_permutation(next.begin(), next.end(), order.begin(), order.end()))
    throw Unreadable("a transpose does not name each axis once");
  std::vector<Index> result;
  result.reserve(axes);
  for (const Index axis : next) result.push_back(order[axis]);
  return result;
}

codec::Chain parse_codecs(const Json& codecs, const Layout& layout) {
  if (!codecs.is_array()) throw Unreadable("its codecs are not a list");
  auto codec = codecs.begin();
  std::vector<Index> order = c_order(layout.chunk_shape.size());
  for (; codec != codecs.end() && name_in(*codec) == "transpose"; ++codec)
    order = permuted(order, settings_in(*codec).at("order"));
  if (codec == codecs.end()) throw Unreadable("it has no bytes codec");
  if (name_in(*codec) != "bytes")
    throw Unreadable("the Zarr codec {} cannot be read at that place", in_quotes(name_in(*codec)));
  codec::Chain chain = Element{layout.type, settings_in(*codec).value("endian", Json()) == "big"}.chain();
  if (!std::is_sorted(order.begin(), order.end())) chain.insert(chain.begin(), transpose_step(layout, order));
  for (++codec; codec != codecs.end(); ++codec)
    chain.push_back(parse_step(name_in(*codec), settings_in(*codec), size_of(layout.type)));
  return chain;
}

/// Replaces the layout's chunks, which are the shards, with those inside them.
ZarrShards parse_shards(const Json& settings, Layout& layout) {
  const std::vector<Index> shard = std::exchange(layout.chunk_shape, extents(settings.at("chunk_shape")));
  layout.validate();
  ZarrShards shards;
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (shard.size() != layout.shape.size() || shard[axis] < 1 ||
        shard[axis] % layout.chunk_shape[axis] != 0) {
      throw Unreadable("its chunks do not divide its shards");
    }
    shards.chunks.push_back(shard[axis] / layout.chunk_shape[axis]);
  }
  limits::product(shards.chunks, Index{1} << 22, layout.address.text() + ": the chunks of one shard");
  shards.index_chain = parse_codecs(settings.at("index_codecs"), {{}, {}, {}, PixelType::u64});
  for (const codec::Step& step : shards.index_chain) {
    if (step.kind != codec::Kind::byte_swap && step.kind != codec::Kind::crc32c) {
      throw Unreadable("its shard index is compressed");
    }
  }
  shards.index_at_end = settings.value("index_location", "end") != "start";
  layout.chain = parse_codecs(settings.at("codecs"), layout);
  return shards;
}

ZarrMetadata parse_version_3(const Json& json, const Address& address) {
  if (name_in(json.at("chunk_grid")) != "regular") throw Unreadable("its chunks are not on a regular grid");
  if (!json.value("storage_transformers", Json()).empty()) throw Unreadable("it has storage transformers");
  ZarrMetadata metadata;
  metadata.version = 3;
  Layout& layout = metadata.layout;
  layout = {address, extents(json.at("shape")), extents(settings_in(json.at("chunk_grid")).at("chunk_shape")),
            parse_numpy_type(name_in(json.at("data_type")), address.text()).type};
  metadata.fill = parse_fill(json.at("fill_value"), layout.type);

  const Json& keys = json.at("chunk_key_encoding");
  const bool old_keys = name_in(keys) == "v2";
  if (!old_keys && name_in(keys) != "default") throw Unreadable("its chunk keys are of an unknown kind");
  metadata.key_separator =
      parse_separator(settings_in(keys).value("separator", Json()), old_keys ? '.' : '/');
  if (!old_keys) metadata.key_prefix = {'c', metadata.key_separator};

  const Json& codecs = json.at("codecs");
  if (codecs.size() == 1 && name_in(codecs.front()) == "sharding_indexed") {
    metadata.shards = parse_shards(settings_in(codecs.front()), layout);
  } else {
    layout.chain = parse_codecs(codecs, layout);
  }
  return metadata;
}

}  // namespace

std::string ZarrMetadata::key(std::span<const Index> place) const {
  std::string text = key_prefix;
  for (const Index index : place) text += std::to_string(index) + key_separator;
  text.pop_back();
  return text;
}

ZarrMetadata parse_zarr_metadata(std::string_view text, const Address& address) {
  return naming_errors(address, [&] {
    const Json json = parse_json(text);
    const Json& version = json.at("zarr_format");
    if (version != 2 && version != 3) throw Unreadable("its Zarr version is neither 2 nor 3");
    ZarrMetadata metadata = version == 2 ? parse_version_2(json, address) : parse_version_3(json, address);
    metadata.layout.validate();
    constexpr Index longest_chain = 16;
    limits::check(std::ssize(metadata.layout.chain), longest_chain, address.text() + ": the codecs");
    return metadata;
  });
}

std::optional<std::vector<Index>> zarr_shape(std::string_view text, const Address& address) {
  return naming_errors(address, [&]() -> std::optional<std::vector<Index>> {
    const Json json = parse_json(text);
    if (json.value("node_type", "array") == "group") return std::nullopt;
    return json.at("shape").get<std::vector<Index>>();
  });
}

}  // namespace ringfold::io
