#include "io/formats/hdf5/node.hpp"

#include <filesystem>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/hdf5/probe.hpp"
#include "io/formats/parts/choose.hpp"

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
    const std::string problem = "there is no " + path_below(group, link);
    if (!group.is_group() || state_of(group.object).is_truncated()) refuse(group, problem);
    const std::vector<std::string> names = h5::children(group.object);
    const std::string hint = suggestion(link, names);
    throw NoSuchLink("{}: {} ({} holds {}){}", group.address.path, problem, group.address.dataset,
                     list_arrays(names), hint.empty() ? "; check the name" : hint);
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

bool Node::has_class(const char* nexus_class) const {
  return is_group() && h5::string_attribute(object, "NX_class") == nexus_class;
}

bool Node::has(const std::string& path) const {
  const auto slash = path.rfind('/');
  if (slash == std::string::npos) return is_group() && H5Lexists(object, path.c_str(), H5P_DEFAULT) > 0;
  const auto group = try_follow(*this, path.substr(0, slash + 1));
  return group && group->has(path.substr(slash + 1));
}

std::string Node::identity() const {
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info{};
  h5::check(H5Oget_info3(object, &info, H5O_INFO_BASIC), "{}", name());
  const std::string place(reinterpret_cast<const char*>(&info.token), sizeof info.token);
#else
  H5O_info_t info{};
  h5::check(H5Oget_info2(object, &info, H5O_INFO_BASIC), "{}", name());
  const std::string place = std::to_string(info.addr);
#endif
  return address.path + "::" + place;
}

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
  // Most of what is tried is absent, and wording that takes longer than finding it out.
  const std::string first = path.substr(0, path.find('/'));
  if (!first.empty() && first != "." && !from.has(first)) return std::nullopt;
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
  if (!fs::path(name).is_absolute()) {
    const fs::path other = fs::canonical(referrer, error).parent_path() / name;
    return fs::exists(other, error) && !fs::equivalent(other, referrer, error) ? other : expected;
  }
  for (auto slash = name.find('/'); slash != std::string::npos; slash = name.find('/', slash + 1)) {
    const fs::path other = folder / name.substr(slash + 1);
    if (fs::is_regular_file(other, error) && !fs::equivalent(other, referrer, error)) return other;
  }
  return expected;
}

bool is_lima_entry(const std::string& path) {
  return path.size() == 11 && path.starts_with("/entry_") && to_integer(path.substr(7));
}

std::string parent_of(const std::string& path) {
  const auto slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == 0 || slash == std::string::npos ? "/" : path.substr(0, slash);
}

}  // namespace ringfold::io::hdf5
