// Objects in HDF5 files, reached by following links ourselves. The library would not say which file it ended
// in, and where a linked file is missing it takes one of the same name from the working directory.
#pragma once

#include "io/chunks/array.hpp"
#include "io/h5/read.hpp"

namespace ringfold::io::hdf5 {

struct Node {
  h5::Handle object;
  Address address;  ///< Without soft or external links.

  bool is_group() const { return h5::is_group(object); }
  bool is_dataset() const { return h5::is_dataset(object); }
  std::string name() const { return address.text(); }
  bool has_class(const char* nexus_class) const;
  /// Whether a link of this name or path exists, dangling or not.
  bool has(const std::string& path) const;
  /// The same for every link to one object.
  std::string identity() const;
};

/// A name on the path is wrong.
class NoSuchLink : public Refused {
 public:
  using Refused::Refused;
};

/// Links or virtual datasets lead round in a circle. Unlike a missing file, this refuses the whole input.
class TooDeep : public Refused {
 public:
  explicit TooDeep(const std::string& name);
};

/// These throw Refused.
Node open_node(const Address& address);
Node follow(const Node& from, const std::string& path);

std::optional<Node> try_follow(const Node& from, const std::string& path);
std::optional<double> number_at(const Node& from, const std::string& path);
std::optional<std::string> string_at(const Node& from, const std::string& path);

/// The file that a group's link leads to, if it is an external link.
std::optional<std::string> linked_file(const Node& group, const std::string& link);

/// Where the file `name`, as `referrer` spells it, is: a relative name is looked for from the referrer's
/// folder, and so is the longest tail of an absolute one that no longer exists.
std::string find_file(const std::string& name, const std::string& referrer);

/// Lima numbers its entries: /entry_0000, /entry_0001, ...
bool is_lima_entry(const std::string& path);

/// "/" for what lies at the top.
std::string parent_of(const std::string& path);

}  // namespace ringfold::io::hdf5
