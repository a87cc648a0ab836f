#include "io/formats/npy/numpy.hpp"

#include <algorithm>
#include <filesystem>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/chunks/pixels.hpp"
#include "io/formats/npy/arrays.hpp"
#include "io/formats/npy/header.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/choose.hpp"
#include "io/formats/parts/wrapped_array.hpp"

namespace ringfold::io {
namespace {

using SharedFile = std::shared_ptr<const InputFile>;

constexpr std::string_view member_suffix = ".npy";

struct OpenedArray {
  NpyHeader header;
  Index header_bytes = 0;
};

OpenedArray read_header(const SharedFile& file, const NpyPlace& place, const std::string& name) {
  MemberReader reader(file, place);
  Bytes bytes(std::min(npy_prefix_bytes, place.member.bytes));
  reader.read(0, bytes);
  const Index header_bytes = npy_header_bytes(bytes, name);
  if (header_bytes > place.member.bytes)
    throw CorruptData("{} ends inside its header of {} bytes; save it again", name, header_bytes);
  bytes.resize(header_bytes);
  reader.read(0, bytes);
  return {parse_npy_header(bytes, name), header_bytes};
}

Contents open_array(const std::string& format, const Address& address, const SharedFile& file,
                    const NpyPlace& place, const ReadOptions& options, Notices& notices) {
  const std::string name = address.text();
  const auto [header, header_bytes] = read_header(file, place, name);
  if (header.descr.empty())
    throw Refused("{} holds records with named fields; save one field as an array", name);
  const NpyArray npy{address, place, header_bytes, parse_numpy_type(header.descr, name), header.shape};

  const Layout frames{address, npy.shape, one_frame_chunks(npy.shape), npy.element.type};
  frames.validate();
  const Index present = (place.member.bytes - header_bytes) / frames.chunk_bytes();
  if (present < frames.frames() && header.fortran_order)
    throw Refused("{} is cut short, and in Fortran order that spoils every frame; copy it again", name);

  if (present > frames.frames()) {
    notices.push_back(
        fmt::format("{} has {} bytes after its array, such as further arrays; they are not read", name,
                    place.member.bytes - header_bytes - frames.frames() * frames.chunk_bytes()));
  }

  std::shared_ptr<Array> array;
  if (header.fortran_order) {
    array = fortran_array(npy, options.memory_bytes);
  } else if (place.deflated()) {
    array = deflated_array(npy);
  } else {
    array = std::make_shared<StridedArray>(address, npy.shape, npy.element.type, npy.element.big_endian,
                                           place.offset + header_bytes, frames.chunk_bytes());
  }
  if (format == "NPZ") {
    array = verified_array(std::move(array), [path = address.path, place] {
      MemberReader(open_unpacked(path), place).verify();
    });
  }
  Contents contents = contents_of(format, std::move(array));
  lose_last_frames(contents, frames.frames() - present, address.path);
  return contents;
}

Contents open_npy(const Address& address, const ReadOptions& options, Notices& notices) {
  const auto file = open_unpacked(address.path);
  return open_array("NPY", address, file, {0, {.stored_bytes = file->size(), .bytes = file->size()}}, options,
                    notices);
}

NpyPlace place_of(const SharedFile& file, const ZipMember& member) {
  return {zip_data_offset(*file, member), member};
}

std::vector<std::string> array_names(const ZipDirectory& directory) {
  std::vector<std::string> names;
  for (const auto& entry : directory) {
    const std::string& name = entry.first;
    if (name.ends_with(member_suffix)) names.push_back(name.substr(0, name.size() - member_suffix.size()));
  }
  return names;
}

const ZipMember& member_named(const ZipDirectory& directory, const Address& address) {
  const std::string name = address.dataset.substr(address.dataset.starts_with('/') ? 1 : 0);
  for (const std::string& key : {fmt::format("{}{}", name, member_suffix), name}) {
    if (const auto found = directory.find(key); found != directory.end()) return found->second;
  }
  throw Refused("{} has no array {}; it holds {}", address.path, in_quotes(name),
                list_arrays(array_names(directory)));
}

std::vector<FoundArray> arrays_in(const SharedFile& file, const ZipDirectory& directory) {
  std::vector<FoundArray> arrays;
  for (const std::string& name : array_names(directory)) {
    const Address address{file->path(), name};
    const NpyPlace place = place_of(file, member_named(directory, address));
    std::vector<Index> shape = read_header(file, place, address.text()).header.shape;
    if (shape.size() >= 2) arrays.push_back(named_array(name, std::move(shape)));
  }
  return arrays;
}

Contents open_npz(const Address& given, const ReadOptions& options, Notices& notices) {
  const auto file = open_unpacked(given.path);
  const ZipDirectory directory = read_zip_directory(*file);
  Address address = given;
  std::vector<std::string> revisions;
  if (given.dataset.empty())
    address.dataset = choose_array(given.path, arrays_in(file, directory), options, notices, revisions).name;
  Contents contents =
      open_array("NPZ", address, file, place_of(file, member_named(directory, address)), options, notices);
  contents.metadata.revisions = std::move(revisions);
  return contents;
}

StoredValues values_at(const SharedFile& file, const NpyPlace& place, const Address& address,
                       std::string name) {
  const auto [header, header_bytes] = read_header(file, place, address.text());
  if (header.descr.empty() || (header.fortran_order && header.shape.size() > 1))
    throw Refused("{} has named fields or is in Fortran order; save it as a plain array", address.text());
  const Element element = parse_numpy_type(header.descr, address.text());
  const Index size = size_of(element.type);
  const Index count = limits::product(header.shape, limits::frames, address.text() + ": values");
  if (count * size > place.member.bytes - header_bytes)
    throw Refused("{} is cut short; copy it again", address.text());
  Bytes bytes(count * size);
  MemberReader(file, place).read(header_bytes, bytes);
  for (auto value = bytes.begin(); element.big_endian && value != bytes.end(); value += size)
    std::reverse(value, value + size);
  StoredValues stored{{std::move(name), "", std::vector<double>(count)}, true, false, header.shape};
  convert_pixels(bytes.data(), element.type, std::as_writable_bytes(std::span(stored.series.values)).data(),
                 PixelType::f64, count);
  return stored;
}

StoredValues npy_values(const Address& address, const std::optional<std::string>& frames) {
  if (frames) throw Refused("{} holds frames alone; take the values from another file", address.path);
  const auto file = open_unpacked(address.path);
  return values_at(
      file, {0, {.stored_bytes = file->size(), .bytes = file->size()}}, address,
      address.dataset.empty() ? std::filesystem::path(address.path).stem().string() : address.dataset);
}

StoredValues npz_values(const Address& address, const std::optional<std::string>& /*frames*/) {
  const auto file = open_unpacked(address.path);
  const ZipDirectory directory = read_zip_directory(*file);
  const NpyPlace place = place_of(file, member_named(directory, address));
  StoredValues stored = values_at(file, place, address, split(address.dataset, '/').back());
  MemberReader(file, place).verify();
  return stored;
}

}  // namespace

Format npy_format() {
  const auto recognises = [](const Candidate& file) { return as_text(file.head).starts_with(npy_mark); };
  return {.name = "NPY",
          .extensions = {".npy"},
          .recognises = recognises,
          .open = open_npy,
          .can_be_compressed = true,
          .values = npy_values};
}

Format npz_format() {
  return {.name = "NPZ",
          .extensions = {".npz"},
          .recognises = [](const Candidate& file) { return starts_like_zip(file.head); },
          .open = open_npz,
          .can_be_compressed = true,
          .values = npz_values};
}

}  // namespace ringfold::io
