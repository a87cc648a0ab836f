#include "io/formats/zarr/zarr.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/parts/choose.hpp"
#include "io/formats/parts/wrapped_array.hpp"
#include "io/formats/parts/zip.hpp"
#include "io/formats/zarr/array.hpp"

namespace ringfold::io {
namespace {

constexpr std::array<const char*, 2> array_keys{"zarr.json", ".zarray"};

struct ZarrNode {
  std::string key;  ///< Of its metadata.
  std::string json;
};

std::string prefix_of(const std::string& name) { return name.empty() ? name : name + "/"; }

std::optional<ZarrNode> read_node(ZarrStore& store, const std::string& name) {
  for (const char* key : array_keys) {
    if (auto json = store.text(prefix_of(name) + key))
      return ZarrNode{prefix_of(name) + key, std::move(*json)};
  }
  return std::nullopt;
}

struct Arrays {
  std::vector<FoundArray> arrays;
  Index visited = 0;
};

void find_arrays(ZarrStore& store, const std::string& path, const std::string& name, Arrays& found) {
  constexpr Index most_nodes = 100'000;  // Links can make a tree endless.
  limits::check(++found.visited, most_nodes, path + ": the groups and arrays");
  const auto node = read_node(store, name);
  if (const auto shape = node ? zarr_shape(node->json, {path, name}) : std::nullopt) {
    if (shape->size() >= 2) found.arrays.push_back(named_array(name, *shape));
    return;
  }
  if (!node && !store.text(prefix_of(name) + ".zgroup")) return;
  if (std::count(name.begin(), name.end(), '/') >= limits::link_depth) return;
  for (const std::string& child : store.children(prefix_of(name))) {
    // HyperSpy keeps thumbnails, navigators and noise maps in these.
    if (child.empty() || child == "metadata" || child == "original_metadata") continue;
    find_arrays(store, path, prefix_of(name) + child, found);
  }
}

/// The array that the address names, or the frames in the group that it names.
std::string find_frames(ZarrStore& store, const Address& address, const ReadOptions& options,
                        Notices& notices, std::vector<std::string>& revisions) {
  std::vector<std::string> steps = split(address.dataset, '/');
  std::erase(steps, "");
  std::string start = join(steps, "/");
  const auto node = read_node(store, start);
  if (node && zarr_shape(node->json, address)) return start;

  Arrays found;
  find_arrays(store, address.path, start, found);
  if (!start.empty() && found.arrays.empty()) {
    find_arrays(store, address.path, "", found);
    throw Refused("{} has no array {}; it holds:{}", address.path, in_quotes(start),
                  list_addresses(address.path, found.arrays));
  }
  return choose_array(address.path, found.arrays, options, notices, revisions).name;
}

Contents open_zarr(const Address& given, const ReadOptions& options, Notices& notices) {
  const auto store = open_zarr_store(given.path);
  std::vector<std::string> revisions;
  const std::string name = find_frames(*store, given, options, notices, revisions);
  const Address address{given.path, name.empty() ? name : "/" + name};
  const ZarrNode node = read_node(*store, name).value_or(ZarrNode{});
  ZarrMetadata metadata = parse_zarr_metadata(node.json, address);

  const std::string format = fmt::format("Zarr v{}{}", metadata.version, metadata.shards ? ", sharded" : "");
  std::shared_ptr<Array> array = zarr_array(store, prefix_of(name), std::move(metadata));
  // Finding a chunk in an archive means reading it for its checksum, which is no work for rank 0.
  if (store->is_archive()) array = std::make_shared<WorkerArray>(array);
  Contents contents = contents_of(format, std::move(array));
  if (std::string file = store->place(node.key).file; !file.empty())
    contents.other_files.push_back(std::move(file));
  contents.metadata.revisions = std::move(revisions);
  store->rest();
  return contents;
}

bool is_zarr(const Candidate& candidate) {
  if (!candidate.is_folder) {
    const std::string& extension = candidate.extension;
    return starts_like_zip(candidate.head) &&
           (extension == ".zip" || extension == ".zarr" || extension == ".zspy");
  }
  return file_exists(candidate.path + "/zarr.json") || file_exists(candidate.path + "/.zarray") ||
         file_exists(candidate.path + "/.zgroup");
}

}  // namespace

Format zarr_format() { return {"Zarr", {".zarr", ".zspy"}, is_zarr, open_zarr}; }

}  // namespace ringfold::io
