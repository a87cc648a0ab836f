#include "base/checksum.hpp"
#include "base/failure.hpp"
#include "base/stopwatch.hpp"
#include "python/binding.hpp"

namespace ringfold::python {
namespace {

/// Taking the interpreter's lock can mean waiting for another thread.
constexpr double seconds_between_looks = 0.05;

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* const name = error.exit_code() == ExitCode::refused ? "Refused" : "Failed";
    const nb::object type = nb::module_::import_("ringfold._errors").attr(name);
    PyErr_SetObject(type.ptr(), to_python(std::string(error.what())).ptr());
  }
}

}  // namespace

nb::str to_python(const std::string& text) {
  PyObject* const decoded = PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text));
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::object to_python(std::span<const double> values) {
  return nb::ndarray<nb::numpy, double>(const_cast<double*>(values.data()), {values.size()})
      .cast(nb::rv_policy::copy);
}

void run_observed(nb::handle on_progress, const std::function<void(const Observer&)>& step) {
  std::optional<nb::python_error> raised;
  const auto in_python = [&](const std::function<void()>& call) {
    const nb::gil_scoped_acquire held;
    try {
      if (!raised) call();
    } catch (nb::python_error& error) {
      raised.emplace(std::move(error));
    }
  };
  const auto notice = [&](const std::string& text) {
    in_python([&] { nb::module_::import_("ringfold._errors").attr("notice")(to_python(text)); });
  };
  Stopwatch since_look;
  Index last_done = -1;
  const auto progress = [&](const Progress& now) {
    const bool is_an_end = now.done != last_done && (now.done == 0 || now.done == now.total);
    if (is_an_end || since_look.seconds() > seconds_between_looks) {
      last_done = now.done;
      since_look.lap();
      in_python([&] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (!on_progress.is_none()) on_progress(now.done, now.total, now.seconds);
      });
    }
    if (raised) throw Interrupted("stopped from Python");
  };
  std::optional<Failure> failure;
  {
    const nb::gil_scoped_release released;
    failure = attempt([&] { step({notice, progress}); });
  }
  if (raised) throw std::move(*raised);
  if (failure) failure->raise();
}

}  // namespace ringfold::python

NB_MODULE(_core, module) {
  using namespace ringfold;
  using namespace ringfold::python;
  nb::set_leak_warnings(false);  // A daemon thread may still hold an integrator at exit.
  nb::register_exception_translator(raise_in_python);
  module.attr("version") = std::string(version());
  module.def("checksum", [](const ConstArray& array) {
    const nb::gil_scoped_release released;
    return checksum(bytes_of(array));
  });
  bind_frames(module);
  bind_jobs(module);
  bind_results(module);
}
