// The one door to the HDF5 library: checked calls and owned identifiers.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/pixel_type.hpp"

namespace ringfold::h5 {

/// Starts the library and silences its printing. Call it before MPI_Init. Later calls do nothing.
void start_library();

/// The library serves one thread at a time, so what the workers of a thread team call holds this. It also
/// starts the library.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock();

/// The file that was opened last, for a message where the library crashes on it. Safe in a signal handler.
const char* last_opened_file();
void note_opened_file(const std::string& path);

/// The cause of the call that just failed, from the innermost entry of HDF5's error stack.
std::string last_error();

/// Passes on the result of an HDF5 call, or throws Failed("<action>: <cause>") if it is negative.
template <class Status, class... Values>
Status check(Status status, fmt::format_string<const Values&...> action, const Values&... values) {
  if (status < 0) throw Failed("{}: {}", fmt::format(action, values...), last_error());
  return status;
}

/// An identifier of any kind.
class Handle {
 public:
  Handle() = default;
  /// A negative identifier gives an empty handle.
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    Handle old(std::exchange(id_, other.release()));
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) drop(id_);
  }

  operator hid_t() const { return id_; }
  bool valid() const { return id_ >= 0; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

  /// For what was written: the destructor would hide a failure.
  template <class... Values>
  void close(fmt::format_string<const Values&...> action, const Values&... values) {
    if (valid()) check(H5Idec_ref(release()), action, values...);
  }

 private:
  static void drop(hid_t id) noexcept;

  hid_t id_ = H5I_INVALID_HID;
};

/// Checks a call that makes an identifier, and owns the result.
template <class... Values>
Handle own(hid_t id, fmt::format_string<const Values&...> action, const Values&... values) {
  return Handle(check(id, action, values...));
}

/// The library's little-endian type. It is not to be closed.
hid_t type_of(PixelType type);

/// "1.10.8".
std::string library_version();

}  // namespace ringfold::h5
