#include "io/h5/chunk_places.hpp"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>

#include "io/h5/write.hpp"

namespace ringfold::h5 {
namespace {

/// The library remembers the gap before each aligned chunk until the file is closed.
constexpr Index chunks_between_closings = 16384;

struct ReservingFile : H5FD_t {
  ChunkPlaces::Storage* storage = nullptr;
  haddr_t end = 0;
};

// The library's lock guards both.
std::byte unwritten_chunk{};
ChunkPlaces::Storage* storage_to_open = nullptr;

/// The library's callbacks cannot throw.
template <class Step>
herr_t on_storage(const H5FD_t* file, Step step) {
  ChunkPlaces::Storage& storage = *static_cast<const ReservingFile*>(file)->storage;
  try {
    step(storage);
  } catch (const std::exception&) {
    if (!storage.failure) storage.failure = std::current_exception();
  }
  return 0;
}

hid_t register_reserving_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 471;  // From the range that is kept for private drivers.
#endif
  driver.name = "ringfold_reserve";
  driver.maxaddr = INT64_MAX;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.open = [](const char*, unsigned, hid_t, haddr_t) -> H5FD_t* {
    return new (std::nothrow) ReservingFile{{}, storage_to_open};
  };
  driver.close = [](H5FD_t* file) -> herr_t {
    delete static_cast<ReservingFile*>(file);
    return 0;
  };
  // No features: any buffering in the library would hide the marked buffer, or write over a chunk.
  driver.query = [](const H5FD_t*, unsigned long* features) -> herr_t {
    *features = 0;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) {
    return static_cast<const ReservingFile*>(file)->end;
  };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) -> herr_t {
    static_cast<ReservingFile*>(file)->end = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) {
    haddr_t size = 0;
    on_storage(file, [&](auto& storage) { size = storage.file.size(); });
    return size;
  };
  driver.read = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t offset, std::size_t size, void* buffer) {
    const std::span bytes(static_cast<std::byte*>(buffer), size);
    std::fill(bytes.begin(), bytes.end(), std::byte{});
    return on_storage(file,
                      [&](auto& storage) { storage.file.read_some(static_cast<Index>(offset), bytes); });
  };
  driver.write = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t offset, std::size_t size, const void* buffer) {
    return on_storage(file, [&](auto& storage) {
      if (buffer == &unwritten_chunk) {
        storage.reserved = static_cast<Index>(offset);
      } else {
        storage.file.write(static_cast<Index>(offset), ByteView(static_cast<const std::byte*>(buffer), size));
      }
    });
  };
  // Every chunk lies before the end, so this is safe while others write.
  driver.truncate = [](H5FD_t* file, hid_t, hbool_t) {
    const auto end = static_cast<Index>(static_cast<ReservingFile*>(file)->end);
    return on_storage(file, [&](auto& storage) { storage.file.resize(end); });
  };
  std::fill(std::begin(driver.fl_map), std::end(driver.fl_map), H5FD_MEM_DEFAULT);
  return check(H5FDregister(&driver), "cannot register a driver with HDF5");
}

}  // namespace

ChunkPlaces::ChunkPlaces(std::string path, std::string dataset)
    : name_(std::move(dataset)), storage_{File(std::move(path), File::Mode::update)} {}

void ChunkPlaces::open() {
  static const hid_t driver = register_reserving_driver();
  const std::string& path = storage_.file.path();
  const Handle access = access_properties();
  check(H5Pset_driver(access, driver, nullptr), "cannot write {}", path);
  storage_to_open = &storage_;
  file_ = own(H5Fopen(path.c_str(), H5F_ACC_RDWR, access), "cannot write {}", path);
  dataset_ = own(H5Dopen2(file_, name_.c_str(), H5P_DEFAULT), "cannot write {}", path);
}

Index ChunkPlaces::reserve(std::span<const hsize_t> corner, Index bytes) {
  const auto held = lock();
  if (!dataset_.valid()) open();
  storage_.reserved = -1;
  const herr_t status = H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, corner.data(), bytes, &unwritten_chunk);
  check_storage();
  check(status, "cannot write {}", storage_.file.path());
  const Index offset = storage_.reserved;
  if (offset < 0) throw Failed("internal error: HDF5 {} gave a chunk no place", library_version());
  if (++chunks_ % chunks_between_closings == 0) flush();
  return offset;
}

void ChunkPlaces::close() {
  flush();
  storage_.file.close();
}

void ChunkPlaces::flush() {
  const auto held = lock();
  dataset_.close("cannot write {}", storage_.file.path());
  file_.close("cannot write {}", storage_.file.path());
  check_storage();
}

void ChunkPlaces::check_storage() const {
  if (storage_.failure) std::rethrow_exception(storage_.failure);
}

}  // namespace ringfold::h5
