#include "io/formats/hdf5/node.hpp"

#include <filesystem>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/hdf5/probe.hpp"

namespace ringfold::io::hdf5 {
namespace {

constexpr hsize_t tolerated_missing_sources = 256;

Node root_of(const std::string& path) { return {h5::open(open_probed(path), "/"), {path, "/"}}; }

[[noreturn]] void refuse(const Node& where, const std::string& problem) {
  const FileState state = state_of(where.object);
  if (state.is_truncated()) throw Refused("{} {}", where.address.path, state.truncation());
  throw Refused("{}: {}", where.address.path, problem);
}

std::string path_below(const Node& group, const std::string& link) {
  return (group.address.dataset == "/" ? "/" : group.address.dataset + "/") + link;
}

/// Where a soft or an external link points; the file is empty for a soft one. Nothing for a hard link.
std::optional<Address> target_of(const Node& group, const std::string& link) {
  H5L_info_t info{};
  if (!group.is_group() || H5Lget_info(group.object, link.c_str(), &info, H5P_DEFAULT) < 0) {
    std::vector<std::string> names;
    if (group.is_group() && !state_of(group.object).is_truncated()) names = h5::children(group.object);
    const std::string hint = suggestion(link, names);
    refuse(group, fmt::format("there is no {}{}", path_below(group, link),
                              hint.empty() ? "; `h5ls -r` lists what the file holds" : hint));
  }
  if (info.type == H5L_TYPE_HARD) return std::nullopt;
  std::string value(info.u.val_size, '\0');
  h5::check(H5Lget_val(group.object, link.c_str(), value.data(), value.size(), H5P_DEFAULT), "{}",
            group.name());
  if (info.type == H5L_TYPE_SOFT) return Address{"", value.substr(0, value.find('\0'))};
  const char* file = nullptr;
  const char* path = nullptr;
  h5::check(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, &path), "{}", group.name());
  return Address{find_file(file, group.address.path), path};
}

Node open_child(const Node& group, const std::string& link) {
  // A virtual dataset over numbered files otherwise ends silently at the first that is missing.
  const h5::Handle access = h5::own(H5Pcreate(H5P_DATASET_ACCESS), "{}", group.name());
  h5::check(H5Pset_virtual_printf_gap(access, tolerated_missing_sources), "{}", group.name());
  h5::Handle object(H5Dopen2(group.object, link.c_str(), access));
  if (!object.valid()) object = h5::try_open(group.object, link);
  if (!object.valid()) {
    const std::string cause = h5::last_error();
    refuse(group, fmt::format("cannot open {}: {}", path_below(group, link), cause));
  }
  return {std::move(object), {group.address.path, path_below(group, link)}};
}

Node walk(const Node& from, const std::string& path, Index& links_followed) {
  Node node{h5::Handle(hid_t{from.object}), from.address};
  H5Iinc_ref(from.object);
  if (path.starts_with('/') && from.address.dataset != "/")
    node = {h5::open(from.object, "/"), {from.address.path, "/"}};
  for (const std::string& link : split(path, '/')) {
    if (link.empty() || link == ".") continue;
    const auto target = target_of(node, link);
    if (!target) {
      node = open_child(node, link);
      continue;
    }
    if (++links_followed > limits::link_depth)
      throw TooDeep(node.address.path + "::" + path_below(node, link));
    if (!target->path.empty()) node = root_of(target->path);
    node = walk(node, target->dataset, links_followed);
  }
  return node;
}

}  // namespace

TooDeep::TooDeep(const std::string& name)
    : Refused(
          "{} lies behind more than the limit of {} links or virtual datasets, which probably form a circle; "
          "name the data file itself",
          name, limits::link_depth) {}

Node open_node(const Address& address) { return follow(root_of(address.path), address.dataset); }

Node follow(const Node& from, const std::string& path) {
  Index links_followed = 0;
  return walk(from, path, links_followed);
}

std::optional<Node> try_follow(const Node& from, const std::string& path) {
  try {
    return follow(from, path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<double> number_at(const Node& from, const std::string& path) {
  const auto node = try_follow(from, path);
  return node ? h5::number_at(node->object, ".") : std::nullopt;
}

std::optional<std::string> string_at(const Node& from, const std::string& path) {
  const auto node = try_follow(from, path);
  return node ? h5::string_at(node->object, ".") : std::nullopt;
}

std::optional<std::string> linked_file(const Node& group, const std::string& link) {
  const auto target = target_of(group, link);
  return target && !target->path.empty() ? std::optional(target->path) : std::nullopt;
}

std::string find_file(const std::string& name, const std::string& referrer) {
  namespace fs = std::filesystem;
  if (name == ".") return referrer;
  std::error_code error;
  const fs::path folder = fs::path(referrer).parent_path();
  const fs::path expected = folder / name;  // An absolute name stays as it is.
  if (fs::exists(expected, error)) return expected;
  // The files may have been moved together, or the referrer may be a symbolic link into their folder.
  const fs::path other = fs::path(name).is_absolute() ? folder / fs::path(name).filename()
                                                      : fs::canonical(referrer, error).parent_path() / name;
  if (fs::exists(other, error) && !fs::equivalent(other, referrer, error)) return other;
  return expected;
}

std::string parent_of(const std::string& path) {
  const auto slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == 0 || slash == std::string::npos ? "/" : path.substr(0, slash);
}

}  // namespace ringfold::io::hdf5
