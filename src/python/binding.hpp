// What the parts of the module `ringfold._core` share. Its names are private: the package is the interface.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/error.hpp"
#include "base/pixel_type.hpp"

namespace ringfold::python {

namespace nb = nanobind;

using Array = nb::ndarray<nb::c_contig, nb::device::cpu>;
using ConstArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

inline ByteView bytes_of(const ConstArray& array) {
  return {static_cast<const std::byte*>(array.data()), array.nbytes()};
}
inline std::span<std::byte> bytes_of(const Array& array) {
  return {static_cast<std::byte*>(array.data()), array.nbytes()};
}

/// A file's name need not be UTF-8, so texts come in as bytes and go out as os.fsdecode() gives them.
inline std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
nb::str to_python(const std::string& text);
/// A NumPy array of its own.
nb::object to_python(std::span<const double> values);

/// Runs `step` with the interpreter's lock released. Its observer, to be called on this thread only, passes
/// notices to Python's logging, and looks for Ctrl-C. `on_progress` may be None. What Python raises meanwhile
/// stops the step, and is then raised from here.
void run_observed(nb::handle on_progress, const std::function<void(const Observer&)>& step);

void bind_frames(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_results(nb::module_& module);

}  // namespace ringfold::python
