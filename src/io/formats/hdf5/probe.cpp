#include "io/formats/hdf5/probe.hpp"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

namespace ringfold::io::hdf5 {
namespace {

constexpr haddr_t far_end = haddr_t{1} << 62;

struct ProbedFile : H5FD_t {
  File file;
  FileState state;
};

ProbedFile& probed(H5FD_t* file) { return *static_cast<ProbedFile*>(file); }

// The library runs on one thread, and its callbacks cannot throw.
struct {
  std::byte marked_buffer{};
  std::optional<StoredChunk> asked;
  std::shared_ptr<const File> lent;
  std::string failure;
  int error_code = 0;  ///< Of the last system call that failed.
} shared;

std::string take_failure() {
  const std::string from_library = h5::last_error();
  const std::string from_driver = std::exchange(shared.failure, {});
  return from_driver.empty() ? from_library : from_driver;
}

bool has_writer(const File& file, Index superblock) {
  std::array<std::byte, 12> head{};
  file.read_some(superblock, head);
  const bool has_flags = head[8] >= std::byte{3};
  return has_flags && (head[11] & std::byte{0b101}) != std::byte{0};
}

File open_or_borrow(const char* name) {
  if (!shared.lent || shared.lent->path() != name) return File(name);
  const int copy = fcntl(shared.lent->descriptor(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) throw IoError(errno, fmt::format("cannot open {}", name));
  return File::adopt(copy, name);
}

H5FD_t* open_file(const char* name, unsigned /*flags*/, hid_t /*access*/, haddr_t /*largest*/) {
  try {
    auto opened = std::make_unique<ProbedFile>();
    opened->file = open_or_borrow(name);
    const auto superblock = find_superblock(opened->file);
    if (!superblock) throw Failed("{} is {}", name, opened->file.size() == 0 ? "empty" : "not an HDF5 file");
    opened->state = {opened->file.size(), 0, has_writer(opened->file, *superblock)};
    return opened.release();
  } catch (const std::exception& error) {
    shared.failure = error.what();
    return nullptr;
  }
}

herr_t read_file(H5FD_t* file, H5FD_mem_t kind, hid_t /*transfer*/, haddr_t offset, std::size_t size,
                 void* buffer) {
  if (buffer == &shared.marked_buffer) {
    shared.asked = StoredChunk{static_cast<Index>(offset), static_cast<Index>(size)};
    return 0;
  }
  try {
    const std::span bytes(static_cast<std::byte*>(buffer), size);
    // The library guesses the size of these, and may ask for more than the file holds.
    if (kind == H5FD_MEM_SUPER || kind == H5FD_MEM_OHDR || kind == H5FD_MEM_LHEAP) {
      const Index count = probed(file).file.read_some(static_cast<Index>(offset), bytes);
      std::fill(bytes.begin() + count, bytes.end(), std::byte{0});
    } else {
      probed(file).file.read(static_cast<Index>(offset), bytes);
    }
    return 0;
  } catch (const std::exception& error) {
    shared.failure = error.what();
    if (const auto* io = dynamic_cast<const IoError*>(&error)) shared.error_code = io->code();
    return -1;
  }
}

hid_t register_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 470;  // From the range that is kept for private drivers.
#endif
  driver.name = "ringfold_probe";
  driver.maxaddr = INT64_MAX;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.open = open_file;
  driver.read = read_file;
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) -> herr_t { return -1; };
  driver.close = [](H5FD_t* file) -> herr_t {
    delete &probed(file);
    return 0;
  };
  // No features: any buffering in the library would hide the marked buffer from us.
  driver.query = [](const H5FD_t*, unsigned long* features) -> herr_t {
    *features = 0;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t {
    // A writer updates the declared size later than the chunk index.
    const FileState& state = static_cast<const ProbedFile*>(file)->state;
    return state.has_writer ? far_end : std::max(state.declared_size, state.size);
  };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) -> herr_t {
    probed(file).state.declared_size = static_cast<Index>(std::min(end, far_end));
    return 0;
  };
  driver.get_eof = [](const H5FD_t*, H5FD_mem_t) { return far_end; };
  driver.get_handle = [](H5FD_t* file, hid_t, void** handle) -> herr_t {
    *handle = &probed(file).state;
    return 0;
  };
  // The identity map, so that read_file() learns what kind of thing is being read.
  std::fill(std::begin(driver.fl_map), std::end(driver.fl_map), H5FD_MEM_DEFAULT);
  return h5::check(H5FDregister(&driver), "cannot register a driver with HDF5");
}

herr_t read_direct(hid_t dataset, const hsize_t* corner, std::uint32_t* filter_mask, void* bytes) {
#if H5_VERSION_GE(2, 0, 0)
  return H5Dread_chunk1(dataset, H5P_DEFAULT, corner, filter_mask, bytes);
#else
  return H5Dread_chunk(dataset, H5P_DEFAULT, corner, filter_mask, bytes);
#endif
}

}  // namespace

std::optional<Index> find_superblock(const File& file) {
  constexpr std::string_view signature = "\x89HDF\r\n\x1a\n";
  std::array<std::byte, signature.size()> head{};
  for (Index offset = 0; file.read_some(offset, head) == std::ssize(head);
       offset = std::max<Index>(512, 2 * offset)) {
    if (std::memcmp(head.data(), signature.data(), head.size()) == 0) return offset;
  }
  return std::nullopt;
}

std::string FileState::truncation() const {
  return fmt::format("is truncated: it has {} of its {} bytes; copy it again, or wait until it is written",
                     size, declared_size);
}

h5::Handle open_probed(const std::string& path) {
  const auto held = h5::lock();
  h5::note_opened_file(path);
  static const hid_t driver = register_driver();
  const h5::Handle access = h5::own(H5Pcreate(H5P_FILE_ACCESS), "{}", path);
  h5::check(H5Pset_driver(access, driver, nullptr), "{}", path);
  shared.failure.clear();
  h5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  if (file.valid()) return file;
  const bool from_driver = !shared.failure.empty();
  const std::string cause = take_failure();
  throw Refused("{}; check the file, or copy it again",
                from_driver ? cause : path + " is damaged or truncated: " + cause);
}

LentFile::LentFile(std::shared_ptr<const File> file) { shared.lent = std::move(file); }
LentFile::~LentFile() { shared.lent.reset(); }

FileState state_of(hid_t object) {
  const h5::Handle file = h5::own(H5Iget_file_id(object), "cannot find an object's file");
  void* state = nullptr;
  h5::check(H5Fget_vfd_handle(file, H5P_DEFAULT, &state), "cannot find a file's driver");
  return *static_cast<const FileState*>(state);
}

std::optional<StoredChunk> probe_chunk(hid_t dataset, std::span<const hsize_t> corner) {
  shared.asked.reset();
  shared.failure.clear();
  std::uint32_t filter_mask = 0;
  if (read_direct(dataset, corner.data(), &filter_mask, &shared.marked_buffer) < 0) {
    const std::string cause = take_failure();
    if (cause.find("isn't defined") != std::string::npos ||
        cause.find("not initialized") != std::string::npos)
      return std::nullopt;
    throw CorruptData("the index of its chunks cannot be read: {}", cause);
  }
  if (!shared.asked) throw CorruptData("the index of its chunks gives it no bytes");
  return StoredChunk{shared.asked->offset, shared.asked->length, filter_mask};
}

void read_chunk(hid_t dataset, std::span<const hsize_t> corner, std::span<std::byte> bytes) {
  shared.failure.clear();
  std::uint32_t filter_mask = 0;
  shared.error_code = 0;
  if (read_direct(dataset, corner.data(), &filter_mask, bytes.data()) >= 0) return;
  if (shared.error_code != 0) throw IoError(shared.error_code, "cannot read the chunk");
  throw CorruptData(take_failure());
}

}  // namespace ringfold::io::hdf5
