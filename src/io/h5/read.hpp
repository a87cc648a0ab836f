// Reading small things from HDF5 files. `where` is a file, a group or a dataset; paths may be absolute.
#pragma once

#include "io/h5/handle.hpp"

namespace ringfold::h5 {

/// Read-only, without a lock, and also while a SWMR writer has the file. Throws Refused.
Handle open_file(const std::string& path);

/// A group or a dataset. Throws Refused where there is none.
Handle open(hid_t where, const std::string& path);
/// The same, but empty where there is none, or it cannot be opened.
Handle try_open(hid_t where, const std::string& path);

bool is_group(hid_t object);
bool is_dataset(hid_t object);
/// "file.h5::/entry/data", for messages.
std::string name_of(hid_t object);
std::string file_of(hid_t object);
std::string path_of(hid_t object);
/// The names of a group's links, dangling ones too, in alphabetical order.
std::vector<std::string> children(hid_t group);

/// Empty for a scalar.
std::vector<Index> shape_of(hid_t dataset);
std::vector<Index> extent_of(hid_t space);

/// A whole numeric dataset, flattened. Refused above `limit` elements.
std::vector<double> read_numbers(hid_t dataset, Index limit = Index{1} << 30);
/// A whole dataset of fixed- or variable-length strings.
std::vector<std::string> read_strings(hid_t dataset);
/// The box of `count` elements at `start`, converted to `type`. `out` has exactly its size.
void read_box(hid_t dataset, std::span<const Index> start, std::span<const Index> count, PixelType type,
              std::span<std::byte> out);

/// The first value of a dataset, or nothing if it is absent or of another kind.
std::optional<double> number_at(hid_t where, const std::string& path);
std::optional<std::string> string_at(hid_t where, const std::string& path);

/// Likewise for attributes.
std::vector<double> numbers_attribute(hid_t object, const std::string& name);
std::vector<std::string> strings_attribute(hid_t object, const std::string& name);
std::optional<double> number_attribute(hid_t object, const std::string& name);
std::optional<std::string> string_attribute(hid_t object, const std::string& name);

}  // namespace ringfold::h5
