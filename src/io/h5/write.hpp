// Writing HDF5 files that every version of the library from 1.10 on can read.
#pragma once

#include "io/h5/handle.hpp"

namespace ringfold::h5 {

/// How a file is opened for writing.
Handle access_properties();

/// Makes a new file, lets `fill` write to it and closes it, without a sync. A failure of the system, such
/// as a full disk, comes out as an IoError. A `user_block` is a power of two from 4096 on.
void create_file(const std::string& path, const std::function<void(hid_t file)>& fill, Index user_block = 0);
/// The same for a file that exists.
void update_file(const std::string& path, const std::function<void(hid_t file)>& change);

/// `nexus_class` becomes the attribute NX_class, unless it is empty.
Handle create_group(hid_t where, const std::string& name, const std::string& nexus_class = {});
/// Gives an object a second name.
void link(hid_t object, hid_t where, const std::string& name);
void unlink(hid_t where, const std::string& name);

/// An empty shape is a scalar.
Handle make_space(std::span<const Index> shape);

/// `count` blocks along each axis from `start`, `stride` apart. An empty stride or block is all ones.
struct Selection {
  std::vector<Index> start;
  std::vector<Index> count;
  std::vector<Index> stride{};
  std::vector<Index> block{};
};
void select(hid_t space, const Selection& selection, H5S_seloper_t operation = H5S_SELECT_SET);
/// Whole entries along the first axis of a dataset of this shape.
Selection rows_of(std::span<const Index> shape, Range rows);

/// Creation properties that leave out time stamps, so that equal contents give equal files.
Handle dataset_properties();
Handle create_dataset(hid_t where, const std::string& name, PixelType type, std::span<const Index> shape,
                      hid_t properties);

/// A contiguous dataset that has its place in the file but is not written, so the file is sparse. Once the
/// file is closed, any process can fill it with raw little-endian bytes at offset_of().
Handle reserve(hid_t where, const std::string& name, PixelType type, std::span<const Index> shape);
/// From the start of the file, user block included.
Index offset_of(hid_t dataset);

Handle write_array(hid_t where, const std::string& name, PixelType type, std::span<const Index> shape,
                   ByteView values);
void write_selection(hid_t dataset, const Selection& selection, PixelType type, ByteView values);
Handle write_numbers(hid_t where, const std::string& name, std::span<const double> values);
Handle write_number(hid_t where, const std::string& name, double value);
Handle write_bool(hid_t where, const std::string& name, bool value);
Handle write_string(hid_t where, const std::string& name, const std::string& text);
Handle write_strings(hid_t where, const std::string& name, const std::vector<std::string>& texts);

/// Each replaces an attribute of the same name.
void set_string(hid_t object, const std::string& name, const std::string& text);
void set_strings(hid_t object, const std::string& name, const std::vector<std::string>& texts);
void set_number(hid_t object, const std::string& name, double value);
void set_integer(hid_t object, const std::string& name, Index value);
void set_bool(hid_t object, const std::string& name, bool value);

/// A virtual dataset, mapping by mapping. What is not mapped, or whose source is gone, reads as `fill`.
class VirtualDataset {
 public:
  VirtualDataset(PixelType type, std::vector<Index> shape, double fill);

  struct Source {
    std::string file;  ///< Relative to the folder of the file being written; "." is that file.
    std::string dataset;
    std::vector<Index> shape;
  };
  void map(const Selection& here, const Source& source, const Selection& there);
  Handle create(hid_t where, const std::string& name) const;

 private:
  PixelType type_;
  std::vector<Index> shape_;
  Handle properties_;
};

}  // namespace ringfold::h5
