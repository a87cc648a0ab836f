#include "io/h5/write.hpp"

#include <array>
#include <cerrno>

namespace ringfold::h5 {
namespace {

std::vector<hsize_t> sizes(std::span<const Index> values) { return {values.begin(), values.end()}; }

/// HDF5 passes errno on only as text.
void write_and_close(const std::string& path, const std::function<hid_t()>& open,
                     const std::function<void(hid_t)>& write) {
  try {
    Handle file = own(open(), "cannot write {}", path);
    write(file);
    file.close("cannot write {}", path);
  } catch (const Error& error) {
    for (const int code : {ENOSPC, EDQUOT, EFBIG, EIO, EACCES, EROFS, ENOENT}) {
      if (std::string_view(error.what()).ends_with(std::generic_category().message(code))) {
        throw IoError(code, "cannot write " + path);
      }
    }
    throw;
  }
}

Handle string_type() {
  Handle type = own(H5Tcopy(H5T_C_S1), "cannot make a string type");
  check(H5Tset_size(type, H5T_VARIABLE), "cannot make a string type");
  check(H5Tset_cset(type, H5T_CSET_UTF8), "cannot make a string type");
  return type;
}

/// As h5py stores a bool.
Handle bool_type() {
  Handle type = own(H5Tenum_create(H5T_STD_I8LE), "cannot make a boolean type");
  for (const std::int8_t value : {0, 1})
    check(H5Tenum_insert(type, value != 0 ? "TRUE" : "FALSE", &value), "cannot make a boolean type");
  return type;
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

Handle write_dataset(hid_t where, const std::string& name, hid_t type, std::span<const Index> shape,
                     const void* values) {
  const Handle properties = dataset_properties();
  // A single value goes into the dataset's header, which saves a write.
  if (shape.empty()) check(H5Pset_layout(properties, H5D_COMPACT), "cannot create {}", name);
  Handle dataset =
      own(H5Dcreate2(where, name.c_str(), type, make_space(shape), H5P_DEFAULT, properties, H5P_DEFAULT),
          "cannot create {}", name);
  if (values != nullptr) {
    // By default HDF5 clears two buffers of a megabyte to convert even one string.
    const Handle transfer = own(H5Pcreate(H5P_DATASET_XFER), "cannot write {}", name);
    check(H5Pset_buffer(transfer, 16384, nullptr, nullptr), "cannot write {}", name);
    check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, transfer, values), "cannot write {}", name);
  }
  return dataset;
}

void write_attribute(hid_t object, const std::string& name, hid_t type, std::span<const Index> shape,
                     const void* values) {
  if (H5Aexists(object, name.c_str()) > 0) check(H5Adelete(object, name.c_str()), "cannot replace @{}", name);
  const Handle attribute =
      own(H5Acreate2(object, name.c_str(), type, make_space(shape), H5P_DEFAULT, H5P_DEFAULT),
          "cannot create @{}", name);
  check(H5Awrite(attribute, type, values), "cannot write @{}", name);
}

/// In the source of a virtual dataset, a percent sign starts a pattern.
std::string without_patterns(const std::string& name) {
  std::string escaped;
  for (const char letter : name) escaped.append(letter == '%' ? 2 : 1, letter);
  return escaped;
}

}  // namespace

Handle access_properties() {
  Handle access = own(H5Pcreate(H5P_FILE_ACCESS), "cannot start HDF5");
  // Callers write under a name of their own, and many cluster file systems have no locks.
  check(H5Pset_file_locking(access, false, true), "cannot turn off HDF5's locks");
  // What these buffers hold is written when a dataset's handle is dropped, where a failure goes unheard.
  check(H5Pset_sieve_buf_size(access, 0), "cannot turn off HDF5's buffers");
  check(H5Pset_cache(access, 0, 1, 0, 1), "cannot turn off HDF5's buffers");
  check(H5Pset_alignment(access, 65536, 4096), "cannot align datasets");
  return access;
}

void create_file(const std::string& path, const std::function<void(hid_t)>& fill, Index user_block) {
  const auto held = lock();
  const Handle access = access_properties();
  const Handle creation = own(H5Pcreate(H5P_FILE_CREATE), "cannot create {}", path);
  check(H5Pset_userblock(creation, user_block), "cannot create {}", path);
  write_and_close(
      path, [&] { return H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, access); }, fill);
}

void update_file(const std::string& path, const std::function<void(hid_t)>& change) {
  const auto held = lock();
  const Handle access = access_properties();
  write_and_close(
      path, [&] { return H5Fopen(path.c_str(), H5F_ACC_RDWR, access); }, change);
}

Handle create_group(hid_t where, const std::string& name, const std::string& nexus_class) {
  Handle group =
      own(H5Gcreate2(where, name.c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), "cannot create {}", name);
  if (!nexus_class.empty()) set_string(group, "NX_class", nexus_class);
  return group;
}

void link(hid_t object, hid_t where, const std::string& name) {
  check(H5Olink(object, where, name.c_str(), H5P_DEFAULT, H5P_DEFAULT), "cannot link {}", name);
}

void unlink(hid_t where, const std::string& name) {
  check(H5Ldelete(where, name.c_str(), H5P_DEFAULT), "cannot remove {}", name);
}

Handle make_space(std::span<const Index> shape) {
  return own(shape.empty() ? H5Screate(H5S_SCALAR)
                           : H5Screate_simple(static_cast<int>(shape.size()), sizes(shape).data(), nullptr),
             "cannot make a dataspace");
}

void select(hid_t space, const Selection& selection, H5S_seloper_t operation) {
  const std::vector<hsize_t> stride = sizes(selection.stride);
  const std::vector<hsize_t> block = sizes(selection.block);
  check(H5Sselect_hyperslab(space, operation, sizes(selection.start).data(),
                            stride.empty() ? nullptr : stride.data(), sizes(selection.count).data(),
                            block.empty() ? nullptr : block.data()),
        "cannot select part of a dataset");
}

Selection rows_of(std::span<const Index> shape, Range rows) {
  Selection selection{std::vector<Index>(shape.size(), 0), {shape.begin(), shape.end()}};
  selection.start.at(0) = rows.begin;
  selection.count.at(0) = rows.size();
  return selection;
}

Handle dataset_properties() {
  Handle properties = own(H5Pcreate(H5P_DATASET_CREATE), "cannot start a dataset");
  check(H5Pset_obj_track_times(properties, false), "cannot start a dataset");
  return properties;
}

Handle create_dataset(hid_t where, const std::string& name, PixelType type, std::span<const Index> shape,
                      hid_t properties) {
  return own(
      H5Dcreate2(where, name.c_str(), type_of(type), make_space(shape), H5P_DEFAULT, properties, H5P_DEFAULT),
      "cannot create {}", name);
}

Handle reserve(hid_t where, const std::string& name, PixelType type, std::span<const Index> shape) {
  const Handle properties = dataset_properties();
  check(H5Pset_alloc_time(properties, H5D_ALLOC_TIME_EARLY), "cannot create {}", name);
  check(H5Pset_fill_time(properties, H5D_FILL_TIME_NEVER), "cannot create {}", name);
  return create_dataset(where, name, type, shape, properties);
}

Index offset_of(hid_t dataset) {
  const haddr_t offset = H5Dget_offset(dataset);
  if (offset == HADDR_UNDEF) throw Failed("a dataset that should be contiguous has no place in its file");
  return static_cast<Index>(offset);
}

Handle write_array(hid_t where, const std::string& name, PixelType type, std::span<const Index> shape,
                   ByteView values) {
  const Index bytes = product(shape) * size_of(type);
  if (bytes != std::ssize(values)) throw Failed("{} needs {} bytes, but has {}", name, bytes, values.size());
  return write_dataset(where, name, type_of(type), shape, values.data());
}

void write_selection(hid_t dataset, const Selection& selection, PixelType type, ByteView values) {
  const Handle space = own(H5Dget_space(dataset), "cannot write a dataset");
  select(space, selection);
  if (H5Sget_select_npoints(space) * size_of(type) != std::ssize(values))
    throw Failed("the values do not fit the part of the dataset that they are written to");
  check(H5Dwrite(dataset, type_of(type), make_space(selection.count), space, H5P_DEFAULT, values.data()),
        "cannot write a dataset");
}

Handle write_numbers(hid_t where, const std::string& name, std::span<const double> values) {
  return write_array(where, name, PixelType::f64, std::array{std::ssize(values)}, std::as_bytes(values));
}

Handle write_number(hid_t where, const std::string& name, double value) {
  return write_dataset(where, name, type_of(PixelType::f64), {}, &value);
}

Handle write_bool(hid_t where, const std::string& name, bool value) {
  return write_dataset(where, name, bool_type(), {}, &value);
}

Handle write_string(hid_t where, const std::string& name, const std::string& text) {
  const char* pointer = text.c_str();
  return write_dataset(where, name, string_type(), {}, &pointer);
}

Handle write_strings(hid_t where, const std::string& name, const std::vector<std::string>& texts) {
  return write_dataset(where, name, string_type(), std::array{std::ssize(texts)}, pointers_to(texts).data());
}

void set_string(hid_t object, const std::string& name, const std::string& text) {
  const char* pointer = text.c_str();
  write_attribute(object, name, string_type(), {}, &pointer);
}

void set_strings(hid_t object, const std::string& name, const std::vector<std::string>& texts) {
  write_attribute(object, name, string_type(), std::array{std::ssize(texts)}, pointers_to(texts).data());
}

void set_number(hid_t object, const std::string& name, double value) {
  write_attribute(object, name, type_of(PixelType::f64), {}, &value);
}

void set_integer(hid_t object, const std::string& name, Index value) {
  write_attribute(object, name, type_of(PixelType::i64), {}, &value);
}

void set_bool(hid_t object, const std::string& name, bool value) {
  write_attribute(object, name, bool_type(), {}, &value);
}

VirtualDataset::VirtualDataset(PixelType type, std::vector<Index> shape, double fill)
    : type_(type), shape_(std::move(shape)), properties_(dataset_properties()) {
  check(H5Pset_layout(properties_, H5D_VIRTUAL), "cannot start a virtual dataset");
  with_pixel_type(type, [&](auto zero) {
    const auto value = static_cast<decltype(zero)>(fill);
    check(H5Pset_fill_value(properties_, type_of(type), &value), "cannot start a virtual dataset");
  });
}

void VirtualDataset::map(const Selection& here, const Source& source, const Selection& there) {
  const Handle space = make_space(shape_);
  const Handle source_space = make_space(source.shape);
  select(space, here);
  select(source_space, there);
  check(H5Pset_virtual(properties_, space, without_patterns(source.file).c_str(),
                       without_patterns(source.dataset).c_str(), source_space),
        "cannot map {}::{}", source.file, source.dataset);
}

Handle VirtualDataset::create(hid_t where, const std::string& name) const {
  // The oldest format spells a strided selection out block by block, which takes seconds to read back. The
  // file as a whole keeps that format, which has no "open for writing" mark for a kill to leave behind.
  const Handle file = own(H5Iget_file_id(where), "cannot create {}", name);
  check(H5Fset_libver_bounds(file, H5F_LIBVER_V110, H5F_LIBVER_V110), "cannot create {}", name);
  Handle dataset = create_dataset(where, name, type_, shape_, properties_);
  check(H5Fset_libver_bounds(file, H5F_LIBVER_EARLIEST, H5F_LIBVER_V110), "cannot create {}", name);
  return dataset;
}

}  // namespace ringfold::h5
