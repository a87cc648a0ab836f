#include "io/h5/handle.hpp"

#include <array>
#include <bit>

namespace ringfold::h5 {

static_assert(std::endian::native == std::endian::little, "pixels are used as they lie in files");

namespace {

std::recursive_mutex library_mutex;
std::array<char, 4096> opened_file{};

}  // namespace

void start_library() {
  // A thread-safe build keeps its way of printing for each thread.
  thread_local const bool started = [] {
    H5dont_atexit();  // Its cleaning up crashes after a failed close.
    return H5open() >= 0 && H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr) >= 0;
  }();
  if (!started) throw Failed("the HDF5 library does not start");
}

std::unique_lock<std::recursive_mutex> lock() {
  std::unique_lock held(library_mutex);
  start_library();
  return held;
}

void Handle::drop(hid_t id) noexcept {
  const std::lock_guard held(library_mutex);
  H5Idec_ref(id);
}

const char* last_opened_file() { return opened_file.data(); }
void note_opened_file(const std::string& path) {
  opened_file[path.copy(opened_file.data(), opened_file.size() - 1)] = 0;
}

std::string last_error() {
  std::string cause;
  const auto keep_first = [](unsigned /*depth*/, const H5E_error2_t* entry, void* text) -> herr_t {
    auto& first = *static_cast<std::string*>(text);
    if (first.empty() && entry->desc != nullptr) first = entry->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);

  // A failed system call comes with a dump of the driver's state around the one phrase that matters.
  const std::string mark = "error message = '";
  if (const auto at = cause.find(mark); at != std::string::npos) {
    const auto begin = at + mark.size();
    return cause.substr(begin, cause.find('\'', begin) - begin);
  }
  if (cause.find("bad version number") != std::string::npos ||
      cause.find("bad version #") != std::string::npos) {
    return fmt::format("{} (it is damaged, or needs a newer HDF5 than this build's {})", cause,
                       library_version());
  }
  return cause.empty() ? "HDF5 gives no cause" : cause;
}

hid_t type_of(PixelType type) {
  const std::array types{H5T_STD_U8LE,  H5T_STD_I8LE,  H5T_STD_U16LE, H5T_STD_I16LE,  H5T_STD_U32LE,
                         H5T_STD_I32LE, H5T_STD_U64LE, H5T_STD_I64LE, H5T_IEEE_F32LE, H5T_IEEE_F64LE};
  return types.at(static_cast<std::size_t>(type));
}

std::string library_version() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  H5get_libversion(&major, &minor, &release);
  return fmt::format("{}.{}.{}", major, minor, release);
}

}  // namespace ringfold::h5
