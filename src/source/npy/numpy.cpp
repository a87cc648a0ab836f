#include "source/npy/numpy.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "source/npy/arrays.hpp"
#include "source/npy/header.hpp"
#include "source/parts/binary.hpp"
#include "source/parts/choose.hpp"
#include "source/parts/file_array.hpp"

namespace ringfold::source {
namespace {

using SharedFile = std::shared_ptr<const stack::InputFile>;

constexpr std::string_view member_suffix = ".npy";

struct Opened {
  NpyHeader header;
  Index header_bytes = 0;
};

Opened read_header(const SharedFile& file, const NpyPlace& place, const std::string& name) {
  MemberReader reader(file, place);
  Bytes bytes(std::min(npy_prefix_bytes, place.member.bytes));
  reader.read(0, bytes);
  const Index header_bytes = npy_header_bytes(bytes, name);
  if (header_bytes > place.member.bytes) {
    throw CorruptData(name, " ends inside its header of ", header_bytes, " bytes; save it again");
  }
  bytes.resize(header_bytes);
  reader.read(0, bytes);
  return {parse_npy_header(bytes, name), header_bytes};
}

stack::Contents open_array(const std::string& format, const stack::Address& address, const SharedFile& file,
                           const NpyPlace& place, const stack::ReadOptions& options) {
  const std::string name = address.text();
  const auto [header, header_bytes] = read_header(file, place, name);
  if (header.descr.empty())
    throw Refused(name, " holds records with named fields; save one field as an array");
  const NpyArray npy{address, place, header_bytes, parse_numpy_type(header.descr, name), header.shape};

  const stack::Layout frames{address, npy.shape, stack::one_frame_chunks(npy.shape), npy.element.type};
  frames.validate();
  const Index present = (place.member.bytes - header_bytes) / frames.chunk_bytes();
  if (present < frames.frames() && header.fortran_order) {
    throw Refused(name, " is cut short, and in Fortran order that spoils every frame; copy it again");
  }

  std::shared_ptr<stack::Array> array;
  if (header.fortran_order) {
    array = fortran_array(npy, options.memory_bytes);
  } else if (place.deflated()) {
    array = deflated_array(npy);
  } else {
    array =
        std::make_shared<stack::StridedArray>(address, npy.shape, npy.element.type, npy.element.big_endian,
                                              place.offset + header_bytes, frames.chunk_bytes());
  }
  stack::Contents contents = stack::contents_of(format, std::move(array));
  lose_last_frames(contents, frames.frames() - present, address.path);
  return contents;
}

stack::Contents open_npy(const stack::Address& address, const stack::ReadOptions& options, Notices&) {
  const auto file = std::make_shared<const stack::InputFile>(address.path);
  return open_array("NPY", address, file, {0, {.stored_bytes = file->size(), .bytes = file->size()}},
                    options);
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

const ZipMember& member_named(const ZipDirectory& directory, const stack::Address& address) {
  const std::string name = address.dataset.substr(address.dataset.starts_with('/') ? 1 : 0);
  for (const std::string& key : {concat(name, member_suffix), name}) {
    if (const auto found = directory.find(key); found != directory.end()) return found->second;
  }
  throw Refused(address.path, " has no array ", in_quotes(name), "; it holds ",
                list_arrays(array_names(directory)));
}

/// A stack of frames goes before a single image, such as a mask saved beside it.
std::string find_frames(const SharedFile& file, const ZipDirectory& directory) {
  const std::vector<std::string> names = array_names(directory);
  if (names.size() == 1) return names.front();
  std::vector<std::string> stacks;
  std::vector<std::string> images;
  for (const std::string& name : names) {
    const stack::Address address{file->path(), name};
    const NpyPlace place = place_of(file, member_named(directory, address));
    const std::size_t axes = read_header(file, place, address.text()).header.shape.size();
    if (axes >= 2) (axes == 2 ? images : stacks).push_back(name);
  }
  return choose_array(file->path(), stacks.empty() ? images : stacks);
}

stack::Contents open_npz(const stack::Address& given, const stack::ReadOptions& options, Notices&) {
  const auto file = std::make_shared<const stack::InputFile>(given.path);
  const ZipDirectory directory = read_zip_directory(*file);
  const stack::Address address{given.path,
                               given.dataset.empty() ? find_frames(file, directory) : given.dataset};
  return open_array("NPZ", address, file, place_of(file, member_named(directory, address)), options);
}

}  // namespace

Format npy_format() {
  const auto recognises = [](const Candidate& file) { return as_text(file.head).starts_with(npy_mark); };
  return {"NPY", {".npy"}, recognises, open_npy};
}

Format npz_format() {
  return {"NPZ", {".npz"}, [](const Candidate& file) { return starts_like_zip(file.head); }, open_npz};
}

}  // namespace ringfold::source
