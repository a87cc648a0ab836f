// Geometries, and frames from arrays and datasets.
#include "cli/options/integrate_options.hpp"
#include "compute/geometry/calibration.hpp"
#include "compute/geometry/model.hpp"
#include "io/config/config.hpp"
#include "io/config/detector.hpp"
#include "io/config/output_plan.hpp"
#include "io/config/record.hpp"
#include "io/h5/handle.hpp"
#include "job/memory/memory_integrator.hpp"
#include "python/binding.hpp"

namespace ringfold::python {
namespace {

using Image = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Mask = nb::ndarray<const std::uint8_t, nb::c_contig, nb::device::cpu>;
using Shape = std::pair<Index, Index>;

template <class Step>
auto with_notices(Step step) {
  std::invoke_result_t<Step, Notices&> result;
  run_observed(nb::none(), [&](const Observer& observer) {
    job::with_notices(observer, [&](Notices& notices) { result = step(notices); });
  });
  return result;
}

/// `json` has pyFAI's keys, and paths in it start from `file`.
Calibration calibration_of(const std::string& json, const std::string& file) {
  return geometry::read_calibration(JsonValue::parse(json, file), file);
}

/// A model's unbinned shape and pixel sizes, and its usual binning. None for an unknown name.
nb::object describe_model(const std::string& name) {
  const geometry::ModelTable models;
  const geometry::Model* const model = models.find(name);
  if (model == nullptr) return nb::none();
  std::optional<Shape> shape;
  if (model->shape) shape = {model->shape->rows, model->shape->columns};
  return nb::make_tuple(shape, std::pair(model->pixel1_m, model->pixel2_m), model->usual_binning);
}

/// The pixel sizes and the mask of the detector, as it records frames of this shape.
nb::tuple mount_detector(const std::string& json, const nb::bytes& file, Shape shape) {
  Calibration calibration = calibration_of(json, text_of(file));
  config::LoadedDetector loaded = with_notices([&](Notices& notices) {
    const auto held = h5::lock();
    config::FileHashes hashes;
    return config::load_detector(calibration, {}, {shape.first, shape.second}, hashes, notices);
  });
  const geometry::Detector& detector = loaded.geometry.detector;
  return nb::make_tuple(detector.pixel1_m, detector.pixel2_m,
                        nb::bytes(loaded.mask.data(), loaded.mask.size()));
}

/// `words` are options of `integrate`, and `images` are by the names of the options that take them as files.
config::ResolvedSetup resolve_words(const std::string& json, const nb::bytes& file,
                                    const std::vector<std::string>& words,
                                    const std::map<std::string, Image>& images, Shape shape) {
  const Calibration calibration = calibration_of(json, text_of(file));
  return with_notices([&](Notices& notices) {
    Setup setup = cli::make_integration(cli::parse_arguments(cli::integrate_options(), words), notices).setup;
    setup.detectors[0].calibration = calibration;
    for (const config::CorrectionKind& kind : config::correction_kinds) {
      const auto found = images.find(kind.name);
      if (found == images.end()) continue;
      const Image& image = found->second;
      (setup.outputs[0].corrections.*kind.member)
          .push_back({"",
                      {image.shape_ptr()[0], image.shape_ptr()[1]},
                      {image.data(), image.data() + image.size()}});
    }
    const config::FrameSource frames{"the data", {shape.first, shape.second}};
    const auto held = h5::lock();  // A detector may be a NeXus file.
    config::ResolvedSetup resolved = config::resolve(setup, {&frames, 1}, notices);
    resolved.rules.at(0).save_squares = true;
    return resolved;
  });
}

PixelType pixel_type_of(const ConstArray& array) {
  for (int number = 0; number <= static_cast<int>(PixelType::f64); ++number) {
    const auto type = static_cast<PixelType>(number);
    if (with_pixel_type(type, [&](auto zero) { return array.dtype() == nb::dtype<decltype(zero)>(); }))
      return type;
  }
  throw Refused("the frames hold no numbers");
}

job::MemoryIntegrator::Call call_of(const std::vector<Array>& columns, double monitor, int threads) {
  config::check_normalization_factor(monitor);
  job::MemoryIntegrator::Call call{{}, monitor, threads};
  for (const Array& column : columns) call.columns.push_back(bytes_of(column));
  return call;
}

void integrate_array(job::MemoryIntegrator& self, const ConstArray& frames, const std::vector<Array>& columns,
                     double monitor, int threads, const std::optional<Mask>& mask) {
  const PixelType type = pixel_type_of(frames);
  const nb::gil_scoped_release released;
  self.integrate(bytes_of(frames), type, call_of(columns, monitor, threads),
                 mask ? job::MaskView(mask->data(), mask->size()) : job::MaskView());
}

/// False, with nothing done, unless our reader sees the dataset as `count` frames of the right shape.
bool integrate_dataset(job::MemoryIntegrator& self, const nb::bytes& spec, Index count,
                       const std::vector<Array>& columns, double monitor, int threads) {
  const Input input{{text_of(spec)}};
  bool is_ours = false;
  run_observed(nb::none(), [&](const Observer& observer) {
    h5::start_library();
    Notices about_metadata;  // Only the pixels count here.
    job::Inputs inputs;
    is_ours = !attempt([&] { inputs = job::open_inputs(input, false, true, about_metadata); }) &&
              inputs.rows() == count && inputs.info().shape == self.shape();
    if (is_ours) self.integrate(inputs, call_of(columns, monitor, threads), observer);
  });
  return is_ours;
}

}  // namespace

void bind_frames(nb::module_& module) {
  module.def("read_poni", [](const nb::bytes& path) {
    const std::string file = text_of(path);
    return to_python(
        config::calibration_text(with_notices([&](Notices& notices) { return read_poni(file, &notices); })));
  });
  module.def("read_geometry", [](const std::string& json, const nb::bytes& file) {
    return to_python(config::calibration_text(calibration_of(json, text_of(file))));
  });
  module.def("describe_model", describe_model);
  module.def("mount_detector", mount_detector);

  const nb::class_<config::ResolvedSetup> setup(module, "Setup");
  module.def("resolve", resolve_words);

  using Released = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<job::ExtentFinder>(module, "ExtentFinder")
      .def("__init__",
           [](job::ExtentFinder* self, const config::ResolvedSetup& resolved) {
             const nb::gil_scoped_release released;
             new (self) job::ExtentFinder(resolved.plan);
           })
      .def(
          "extents",
          [](job::ExtentFinder& self, const Mask& mask) {
            return self.extents({mask.data(), mask.size()});
          },
          Released());

  nb::class_<job::MemoryIntegrator>(module, "Matrix")
      .def("__init__",
           [](job::MemoryIntegrator* self, const config::ResolvedSetup& resolved, int threads,
              const std::vector<double>& extents) {
             const nb::gil_scoped_release released;
             new (self) job::MemoryIntegrator(resolved, threads, extents);
           })
      .def("columns",
           [](const job::MemoryIntegrator& self) {
             nb::list columns;
             for (const RowField& field : self.layout().columns)
               columns.append(nb::make_tuple(field.name, std::string(name_of(field.type)), field.shape));
             return columns;
           })
      .def("axes",
           [](const job::MemoryIntegrator& self) {
             nb::list axes;
             for (const matrix::Axis& axis : self.axes()[0])
               axes.append(nb::make_tuple(axis.unit, to_python(axis.centres)));
             return axes;
           })
      // A converted array would be a copy, and the results would go nowhere.
      .def("integrate", integrate_array, nb::arg("frames").noconvert(), nb::arg("columns").noconvert(),
           nb::arg("monitor"), nb::arg("threads"), nb::arg("mask").none())
      .def("integrate_dataset", integrate_dataset, nb::arg("spec"), nb::arg("count"),
           nb::arg("columns").noconvert(), nb::arg("monitor"), nb::arg("threads"));
}

}  // namespace ringfold::python
