#include "io/h5/read.hpp"

#include <algorithm>
#include <cstring>

#include "base/limits.hpp"

namespace ringfold::h5 {
namespace {

/// A dataset's or an attribute's values, which the library reads through different calls.
struct Values {
  Handle type;
  Handle space;
  std::string name;
  std::function<herr_t(hid_t memory_type, void* out)> read;

  H5T_class_t kind() const { return H5Tget_class(type); }
  bool numeric() const { return kind() == H5T_INTEGER || kind() == H5T_FLOAT || kind() == H5T_ENUM; }
  Index count(Index limit) const {
    if (H5Sget_simple_extent_type(space) == H5S_NULL) return 0;
    return limits::product(extent_of(space), limit, name + ": the values");
  }
};

/// By default the library clears megabytes of conversion buffers for each read, however small.
hid_t small_transfer() {
  static const hid_t list = [] {
    const hid_t created = check(H5Pcreate(H5P_DATASET_XFER), "cannot make a transfer list");
    check(H5Pset_buffer(created, 16384, nullptr, nullptr), "cannot make a transfer list");
    return created;
  }();
  return list;
}

Values values_of_dataset(hid_t dataset) {
  const std::string name = name_of(dataset);
  return {own(H5Dget_type(dataset), "{}", name), own(H5Dget_space(dataset), "{}", name), name,
          [dataset](hid_t type, void* out) {
            return H5Dread(dataset, type, H5S_ALL, H5S_ALL, small_transfer(), out);
          }};
}

Values values_of_attribute(hid_t attribute) {
  const std::string name = name_of(attribute);
  return {own(H5Aget_type(attribute), "{}", name), own(H5Aget_space(attribute), "{}", name), name,
          [attribute](hid_t type, void* out) { return H5Aread(attribute, type, out); }};
}

std::vector<double> numbers(const Values& values, Index limit) {
  if (!values.numeric()) throw Refused("{} does not hold numbers; name a dataset that does", values.name);
  std::vector<double> result(values.count(limit));
  if (!result.empty()) check(values.read(H5T_NATIVE_DOUBLE, result.data()), "cannot read {}", values.name);
  return result;
}

std::vector<std::string> strings(const Values& values) {
  if (values.kind() != H5T_STRING) throw Refused("{} does not hold text", values.name);
  const Index count = values.count(limits::header_bytes);
  std::vector<std::string> result;
  if (count == 0) return result;
  if (H5Tis_variable_str(values.type) > 0) {
    std::vector<char*> texts(count);
    check(values.read(values.type, static_cast<void*>(texts.data())), "cannot read {}", values.name);
    for (char* text : texts) {
      result.emplace_back(text != nullptr ? text : "");
      H5free_memory(text);
    }
    return result;
  }
  const auto width = static_cast<Index>(H5Tget_size(values.type));
  std::string all(limits::product(std::vector{count, width}, Index{1} << 30, values.name + ": the bytes"),
                  '\0');
  check(values.read(values.type, all.data()), "cannot read {}", values.name);
  for (Index i = 0; i < count; ++i) {
    std::string text(&all[i * width], strnlen(&all[i * width], width));
    if (H5Tget_strpad(values.type) == H5T_STR_SPACEPAD) text.erase(text.find_last_not_of(' ') + 1);
    result.push_back(std::move(text));
  }
  return result;
}

template <class T>
std::optional<T> first_of(const std::vector<T>& values) {
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::string text_from(ssize_t (*get)(hid_t, char*, std::size_t), hid_t object) {
  std::string text(std::max<ssize_t>(get(object, nullptr, 0), 0), '\0');
  get(object, text.data(), text.size() + 1);
  return text;
}

}  // namespace

Handle open_file(const std::string& path) {
  const auto held = lock();
  note_opened_file(path);
  const Handle access = own(H5Pcreate(H5P_FILE_ACCESS), "{}", path);
  check(H5Pset_file_locking(access, false, true), "{}", path);
  Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  if (file.valid()) return file;
  const std::string cause = last_error();
  file = Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY | H5F_ACC_SWMR_READ, access));
  if (!file.valid())
    throw Refused("{}: cannot open it as HDF5: {}; check the name and the file", path, cause);
  return file;
}

Handle try_open(hid_t where, const std::string& path) {
  return Handle(H5Oopen(where, path.c_str(), H5P_DEFAULT));
}

Handle open(hid_t where, const std::string& path) {
  Handle object = try_open(where, path);
  if (object.valid()) return object;
  const std::string cause = last_error();
  throw Refused("{}: cannot open {}: {}; `h5ls -r` lists what the file holds", file_of(where), path, cause);
}

bool is_group(hid_t object) { return object >= 0 && H5Iget_type(object) == H5I_GROUP; }
bool is_dataset(hid_t object) { return object >= 0 && H5Iget_type(object) == H5I_DATASET; }
std::string file_of(hid_t object) { return text_from(H5Fget_name, object); }
std::string path_of(hid_t object) { return text_from(H5Iget_name, object); }
std::string name_of(hid_t object) { return file_of(object) + "::" + path_of(object); }

std::vector<std::string> children(hid_t group) {
  std::vector<std::string> names;
  const auto add = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  if (H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names) < 0) {
    const std::string cause = last_error();
    throw Failed("cannot list {}: {}", name_of(group), cause);
  }
  return names;
}

std::vector<Index> extent_of(hid_t space) {
  std::vector<hsize_t> extents(check(H5Sget_simple_extent_ndims(space), "cannot read a shape"));
  check(H5Sget_simple_extent_dims(space, extents.data(), nullptr), "cannot read a shape");
  return {extents.begin(), extents.end()};
}

std::vector<Index> shape_of(hid_t dataset) {
  return extent_of(own(H5Dget_space(dataset), "cannot read a dataset's shape"));
}

std::vector<double> read_numbers(hid_t dataset, Index limit) {
  return numbers(values_of_dataset(dataset), limit);
}

std::vector<std::string> read_strings(hid_t dataset) { return strings(values_of_dataset(dataset)); }

void read_box(hid_t dataset, std::span<const Index> start, std::span<const Index> count, PixelType type,
              std::span<std::byte> out) {
  const std::string name = name_of(dataset);
  if (limits::product(count, INT64_MAX / 8, name) * size_of(type) != std::ssize(out))
    throw Failed("{}: the buffer does not have the size of the box to read", name);
  if (out.empty()) return;
  const std::vector<hsize_t> first(start.begin(), start.end());
  const std::vector<hsize_t> extents(count.begin(), count.end());
  const Handle stored = own(H5Dget_space(dataset), "{}", name);
  check(H5Sselect_hyperslab(stored, H5S_SELECT_SET, first.data(), nullptr, extents.data(), nullptr), "{}",
        name);
  const Handle memory =
      own(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr), "{}", name);
  check(H5Dread(dataset, type_of(type), memory, stored, H5P_DEFAULT, out.data()), "cannot read {}", name);
}

std::optional<double> number_at(hid_t where, const std::string& path) {
  const Handle dataset = try_open(where, path);
  if (!is_dataset(dataset)) return std::nullopt;
  const Values values = values_of_dataset(dataset);
  return values.numeric() ? first_of(numbers(values, limits::header_bytes)) : std::nullopt;
}

std::optional<std::string> string_at(hid_t where, const std::string& path) {
  const Handle dataset = try_open(where, path);
  if (!is_dataset(dataset)) return std::nullopt;
  const Values values = values_of_dataset(dataset);
  return values.kind() == H5T_STRING ? first_of(strings(values)) : std::nullopt;
}

std::vector<double> numbers_attribute(hid_t object, const std::string& name) {
  const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  if (!attribute.valid()) return {};
  const Values values = values_of_attribute(attribute);
  return values.numeric() ? numbers(values, limits::header_bytes) : std::vector<double>{};
}

std::vector<std::string> strings_attribute(hid_t object, const std::string& name) {
  const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  if (!attribute.valid()) return {};
  const Values values = values_of_attribute(attribute);
  return values.kind() == H5T_STRING ? strings(values) : std::vector<std::string>{};
}

std::optional<double> number_attribute(hid_t object, const std::string& name) {
  return first_of(numbers_attribute(object, name));
}

std::optional<std::string> string_attribute(hid_t object, const std::string& name) {
  return first_of(strings_attribute(object, name));
}

}  // namespace ringfold::h5
