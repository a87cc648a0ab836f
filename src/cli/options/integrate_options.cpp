#include "cli/options/integrate_options.hpp"

#include <cmath>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/options/follow_options.hpp"
#include "cli/options/motion_options.hpp"
#include "cli/options/shared_options.hpp"
#include "compute/geometry/portable_math.hpp"
#include "compute/geometry/unit.hpp"
#include "io/config/config.hpp"
#include "io/config/paths.hpp"
#include "io/frames/selection.hpp"

namespace ringfold::cli {
namespace {

/// A flag that no output heeds means that the result is not the one that the user has in mind.
struct Need {
  const char* other_flag;
  bool (*is_met)(const OutputSetup&);
};
constexpr Need needs_clipping{
    "--reducer sigma-clip", [](const OutputSetup& output) { return output.reducer == Reducer::sigma_clip; }};
constexpr Need needs_median{"--reducer median",
                            [](const OutputSetup& output) { return output.reducer == Reducer::median; }};
constexpr Need needs_profile{"--unit chi_deg", config::is_azimuthal_profile};
constexpr Need needs_cake{"--npt-azim", [](const OutputSetup& output) {
                            return output.grazing || output.npt_azim.value_or(1) > 1;
                          }};

/// A job while the flags are being laid over its config.
struct Draft {
  job::Integration job;
  std::string config_file;
  config::Overrides given;
  bool detector_mask = true;
  Analysis analysis{.subtract_scale = NAN};  ///< What is empty or NaN was not given.
  std::optional<Projection> grazing;
  std::vector<Interval> sectors;
  std::optional<Interval> radial_range;
  std::optional<Interval> azimuth_range;
  std::vector<std::function<void(OutputSetup&)>> edits;
  std::vector<std::pair<std::string, Need>> needs;

  /// For an option that holds for every output.
  std::function<void(const Value&)> each(void (*edit)(OutputSetup&, const Value&),
                                         std::optional<Need> need = {}) {
    return [=, this](const Value& value) {
      edits.emplace_back([=](OutputSetup& output) { edit(output, value); });
      if (need) needs.emplace_back(value.option, *need);
    };
  }
};

std::string unit_name(const Value& value) { return geometry::find_unit(value.text, value.option).name; }
double angle(const Value& value) { return geometry::radians(value.finite()); }

void set_polarization_offset(OutputSetup& output, const Value& value) {
  if (!output.polarization) throw Refused("{} has no effect without --polarization; give both", value.option);
  output.polarization->offset_rad = angle(value);
}

void set_percentile(OutputSetup& output, const Value& value) {
  const Interval percent =
      value.text.find(':') == std::string::npos ? Interval{value.finite(), value.finite()} : value.pair();
  output.quantiles = {percent.low / 100, percent.high / 100};
}

constexpr unsigned files = Option::path | Option::repeatable;

Options common_options(Draft& draft) {
  return {
      {"poni", "FILE", "pyFAI's geometry. Default: that of --config, or else of a Dectris or NXmx master.",
       store(draft.given.ponis), files},
      {"config", "FILE", "pyFAI's JSON. Flags override it, and its key \"outputs\" lists several results.",
       store(draft.config_file), Option::path},
      {"npt", "N", "Radial bins. Default: 1000.",
       draft.each([](auto& to, auto& value) { to.npt = value.integer(1, limits::bins); })},
      {"npt-azim", "N", "Azimuthal bins. More than one makes a cake.",
       draft.each([](auto& to, auto& value) { to.npt_azim = value.integer(1, limits::bins); })},
      {"unit", "UNIT",
       "q_nm^-1 (default), q_A^-1, 2th_deg or another of pyFAI's. chi_deg gives an azimuthal profile.",
       draft.each([](auto& to, auto& value) { to.unit = unit_name(value); })},
      {"radial-range", "A:B", "In the unit. Default: all pixels that are not masked.",
       [&](const Value& value) { draft.radial_range = value.pair(); }},
      {"error-model", "poisson|azimuthal|hybrid|variance|no", "Write I_errors. Default: no.",
       draft.each([](OutputSetup& to, const Value& value) {
         to.error_model = value.one_of<ErrorModel>(config::error_model_names);
       })},
  };
}

Options correction_options(Draft& draft) {
  Corrections& images = draft.given.corrections;
  ValidPixels& valid = draft.job.setup.valid;
  return pixel_options(images, draft.detector_mask, valid) +
         Options{
             {"dummy", "V",
              "Leave a pixel out of a frame in which it holds this, beside the detector's own invalid "
              "values.",
              [&](const Value& value) { valid.dummy = value.number(); }},
             {"delta-dummy", "D", "The tolerance of --dummy. Default: 0.",
              [&](const Value& value) { valid.delta_dummy = value.finite(); }},
             heading("Corrections"),
             {"dark", "FILE", "Subtract this image. Several are averaged.", store(images.darks), files},
             {"flat", "FILE", "The pixels' relative response. Several are averaged.", store(images.flats),
              files},
             {"absorption", "FILE", "Each pixel's transmission.", store(images.absorption), files},
             {"polarization", "P", "Correct for a polarization factor from -1 to 1. Default: no correction.",
              draft.each([](auto& to, auto& value) {
                to.polarization = {value.finite(), to.polarization.value_or(Polarization{}).offset_rad};
              })},
             {"polarization-offset", "DEGREES",
              "Added to the azimuth in the polarization correction. Default: 0.",
              draft.each(set_polarization_offset)},
             {"no-solid-angle", "", "Do not correct for each pixel's solid angle.",
              draft.each([](auto& to, auto&) { to.solid_angle = false; })},
             {"normalization-factor", "X", "Divide every result by this. Default: 1.",
              draft.each([](auto& to, auto& value) { to.normalization_factor = value.finite(); })},
             {"monitor", "FILE::NAME",
              "Divide each frame by its value here; ::NAME alone is looked for in each input. Several "
              "multiply. A value that is not above zero makes a bad frame.",
              store(draft.given.monitors), files},
             {"monitor-range", "MIN:MAX",
              "A frame whose monitor lies outside this is a bad frame. An end may be empty.",
              [&](const Value& value) {
                draft.job.input.monitor_range = value.pair(':', {{-HUGE_VAL, HUGE_VAL}});
              }},
         };
}

Options bin_options(Draft& draft) {
  static constexpr std::array<std::string_view, 4> cuts{"", "map", "in-plane", "out-of-plane"};
  return {
      heading("Bins"),
      {"split", "full|bbox|no", "Pixel splitting. Default: full; no for sigma-clip and grazing incidence.",
       [&](const Value& value) { draft.given.split = value.one_of<Split>(config::split_names); }},
      {"azimuth-range", "A:B", "In degrees; it may run across 180. In --azimuth-unit, if that is no angle.",
       [&](const Value& value) { draft.azimuth_range = value.pair(); }},
      {"sector", "A:B", "A pattern of this azimuth range, named sector_0, sector_1 and so on.",
       [&](const Value& value) { draft.sectors.push_back(value.pair()); }, Option::repeatable},
      {"azimuth-unit", "UNIT", "The second axis of a cake or map. Default: chi_deg.",
       draft.each([](auto& to, auto& value) { to.azimuth_unit = unit_name(value); }, needs_cake)},
      {"radial-unit", "UNIT", "The unit of --radial-range in an azimuthal profile. Default: q_nm^-1.",
       draft.each([](auto& to, auto& value) { to.radial_unit = unit_name(value); }, needs_profile)},
      {"chi-discontinuity-at-0", "", "Azimuths run from 0 to 360 degrees, not from -180 to 180.",
       draft.each([](auto& to, auto&) { to.cut_at_zero = true; })},
      {"sum-frames", "N", "Add each N frames, or all, before dividing, for one row of the result.",
       [&](const Value& value) {
         draft.job.input.sum_frames = io::parse_frames_per_row(value.text, value.option);
       }},
      {"empty", "V", "The value of a bin without pixels; nan works. Default: 0.",
       draft.each([](auto& to, auto& value) { to.empty = static_cast<float>(value.number()); })},
      {"save-sums", "", "Also write the sums of signal, normalisation, variance and pixel count.",
       draft.each([](auto& to, auto&) { to.save_sums = true; })},
      heading("Errors and outliers"),
      {"variance", "FILE", "One image of each pixel's variance, for the error model of that name.",
       store(draft.given.corrections.variance), files},
      {"no-poisson-floor", "",
       "Give a pixel without counts no variance. pyFAI gives it 1, which inflates sparse errors.",
       draft.each([](auto& to, auto&) { to.poisson_floor = false; })},
      {"reducer", "mean|sigma-clip|median", "How a bin's pixels become one value. Default: mean.",
       draft.each([](OutputSetup& to, const Value& value) {
         to.reducer = value.one_of<Reducer>(config::reducer_names);
       })},
      {"clip-threshold", "X",
       "Clip beyond this many standard deviations, or Chauvenet's limit if higher. Default: 5.",
       draft.each([](auto& to, auto& value) { to.clip_threshold = value.finite(); }, needs_clipping)},
      {"clip-iterations", "N", "Clip at most this often. Default: 5.",
       draft.each([](auto& to, auto& value) { to.clip_iterations = value.integer(); }, needs_clipping)},
      {"percentile", "P[:Q]", "What the median takes: one percentile, or the mean between two. Default: 50.",
       draft.each(set_percentile, needs_median)},
      heading("Grazing incidence"),
      {"grazing-incidence", "map|in-plane|out-of-plane",
       "A grazing-incidence or fibre map of qoop (azimuthal options) against qip (radial ones), or a cut "
       "through it.",
       [&](const Value& value) { draft.grazing = value.one_of<Projection>(cuts); }},
      {"incidence-angle", "DEGREES", "Between the beam and the sample's surface. Default: 0.",
       draft.each([](auto& to, auto& value) { to.sample.incidence_rad = angle(value); })},
      {"tilt-angle", "DEGREES", "Of the sample, about the beam. Default: 0.",
       draft.each([](auto& to, auto& value) { to.sample.tilt_rad = angle(value); })},
      {"sample-orientation", "N", "1 to 8, as in pyFAI. Default: 1.", draft.each([](auto& to, auto& value) {
         to.sample.orientation = static_cast<int>(value.integer(1, 8));
       })},
  };
}

Options geometry_options(Setup& setup) {
  return {
      heading("Geometry"),
      {"multi-geometry", "", "Join the inputs, each with its own --poni, in one result for each frame.",
       store(setup.multi_geometry)},
      {"orientation", "1|2|3|4", "Override the geometry's orientation. Dioptas's older files need 2.",
       [&](const Value& value) { setup.orientation = static_cast<int>(value.integer()); }},
      {"wavelength", "METRES", "Override the geometry's wavelength.",
       [&](const Value& value) { setup.wavelength_m = value.number(); }},
      {"detector-table", "FILE", "More detector models, in the form of config/detectors.json.",
       [&](const Value& value) { setup.detector_tables.push_back(config::absolute_spec(value.text)); },
       files},
  };
}

Options options_of(Draft& draft, bool with_output) {
  Output& output = draft.job.output;
  const auto unless_bench = [with_output](const Options& options) {
    return with_output ? options : Options{};
  };
  return Options{heading("Common options")} +
         unless_bench(destination_options("The result, a NeXus file.", output.path, output.overwrite) +
                      Options{resume_option(output.resume)}) +
         common_options(draft) + correction_options(draft) + bin_options(draft) +
         geometry_options(draft.job.setup) + motion_options(draft.given.motion) +
         unless_bench(Options{heading("Analysis")} + blank_options(draft.analysis) +
                      step_options(draft.analysis)) +
         unless_bench(scan_options(draft.job.input)) + reading_options(draft.job.input) +
         unless_bench(follow_options(draft.job.following)) + trouble_options(output) +
         Options{write_option(output.mode)} +
         unless_bench({report_option(output.report),
                       {"dry-run", "", "Check everything, print the plan and write nothing.",
                        store(draft.job.dry_run), Option::set_by_campaign}});
}

void override_analysis(const Analysis& given, Analysis& analysis) {
  if (!given.subtract.empty()) analysis.subtract = given.subtract;
  if (!std::isnan(given.subtract_scale)) analysis.subtract_scale = given.subtract_scale;
  if (!given.baseline.empty()) analysis.baseline = given.baseline;
  for (const auto list : {&Analysis::windows, &Analysis::fits, &Analysis::strains}) {
    if (!(given.*list).empty()) analysis.*list = given.*list;
  }
}

void override_output(const Draft& draft, OutputSetup& output, Notices& notices) {
  if (draft.grazing && !output.grazing) {
    config::forget_axes(output);
    output.split.reset();
  }
  if (draft.grazing) output.grazing = draft.grazing;
  const std::string unit = output.unit;
  for (const auto& edit : draft.edits) edit(output);
  if (!unit.empty() && output.unit != unit && output.radial_range && !draft.radial_range) {
    notices.push_back(
        fmt::format("the config's radial range was for {} and is now read in the new unit; give "
                    "--radial-range if that is not meant",
                    unit));
  }
  if (draft.radial_range) output.radial_range = draft.radial_range;
  if (draft.azimuth_range) output.azimuth_range = draft.azimuth_range;
  if (draft.given.split) output.split = draft.given.split;
  output.detector_mask = output.detector_mask && draft.detector_mask;
  override_analysis(draft.analysis, output.analysis);
}

/// Sectors take the place of the plain pattern, but stand beside a cake or a config's outputs.
void list_outputs(const Draft& draft, const OutputSetup& common, std::vector<OutputSetup>& outputs) {
  if (outputs.empty() && (draft.sectors.empty() || common.npt_azim.value_or(1) > 1)) {
    outputs.push_back(common);
    if (!draft.sectors.empty()) outputs[0].name = "cake";
  }
  if (outputs.empty() && draft.azimuth_range)
    throw Refused("--azimuth-range has no effect beside --sector; give it as one more --sector");
  if (!draft.sectors.empty() && common.grazing)
    throw Refused("--sector does not apply to grazing incidence; drop it");
  for (std::size_t k = 0; k < draft.sectors.size(); ++k) {
    OutputSetup& sector = outputs.emplace_back(common);
    sector.name = fmt::format("sector_{}", k);
    sector.npt_azim.reset();
    sector.azimuth_range = draft.sectors[k];
  }
  for (const auto& [flag, need] : draft.needs) {
    if (std::none_of(outputs.begin(), outputs.end(), need.is_met))
      throw Refused("{} has no effect without {}; give both", flag, need.other_flag);
  }
}

void override_geometries(const std::vector<std::string>& ponis, job::Integration& job, Notices& notices) {
  std::vector<DetectorSetup>& detectors = job.setup.detectors;
  if (ponis.size() > 1 && !job.setup.multi_geometry) {
    throw Refused(
        "--poni is given {} times; give it once, or add --multi-geometry to join several detectors or "
        "positions in one pattern",
        ponis.size());
  }
  if (job.setup.multi_geometry && detectors.size() == 1 && !detectors[0].calibration)
    detectors.resize(job.input.paths.size());
  if (!ponis.empty()) detectors.resize(ponis.size());
  for (std::size_t k = 0; k < ponis.size(); ++k) detectors[k].calibration = read_poni(ponis[k], &notices);
  job.setup_files = job.setup_files + ponis;
}

void override_images(const std::vector<PixelMap>& maps, const config::CorrectionKind& kind, Setup& setup,
                     Notices& notices) {
  if (maps.empty()) return;
  const bool one_each = setup.multi_geometry && maps.size() > 1;
  if (one_each && maps.size() != setup.detectors.size()) {
    throw Refused(
        "--{} is given {} times; with --multi-geometry, give it once for all inputs or once for each of the "
        "{}",
        kind.name, maps.size(), setup.detectors.size());
  }
  if (one_each) notices.push_back(fmt::format("taking one --{} for each input, in their order", kind.name));
  const std::vector<PixelMap> none;
  for (std::size_t k = 0; k < setup.detectors.size(); ++k)
    setup.detectors[k].corrections.*kind.member = one_each ? std::vector{maps[k]} : none;
  for (OutputSetup& output : setup.outputs) output.corrections.*kind.member = one_each ? none : maps;
}

}  // namespace

Options integrate_options(bool with_output) {
  Draft unused;
  Options table = options_of(unused, with_output);
  for (Option& option : table) option.set = [](const Value&) {};
  return table;
}

job::Integration make_integration(const Arguments& arguments, Notices& notices) {
  // The flags are read twice: the config must know which of its files they replace, and they then go on top
  // of it.
  Draft flags;
  apply_options(options_of(flags, true), arguments);
  flags.given.copies = flags.job.input.copies;
  flags.given.blank = !flags.analysis.subtract.empty();
  const std::string& file = flags.config_file;
  config::Config config =
      file.empty() ? config::Config{}
                   : config::parse_config(config::read_config_text(file), file, flags.given, notices);

  Draft draft;
  job::Integration& job = draft.job = {{config.input, config.setup},
                                       false,
                                       command_text("integrate", arguments),
                                       config.files,
                                       config.following};
  apply_options(options_of(draft, true), arguments);
  job.input.paths = arguments.operands;
  if (!draft.given.monitors.empty()) job.input.monitors = draft.given.monitors;
  if (job.input.monitor_range && job.input.monitors.empty())
    throw Refused("--monitor-range has no effect without --monitor; give both");
  if (flags.job.setup.valid.delta_dummy != 0 && !job.setup.valid.dummy)
    throw Refused("--delta-dummy has no effect without --dummy; give both");
  override_motion(draft.given.motion, !draft.given.ponis.empty(), job.input.motion);
  override_geometries(draft.given.ponis, job, notices);
  override_output(draft, config.common, notices);
  for (OutputSetup& output : job.setup.outputs) override_output(draft, output, notices);
  list_outputs(draft, config.common, job.setup.outputs);
  for (const auto& kind : config::correction_kinds)
    override_images(draft.given.corrections.*kind.member, kind, job.setup, notices);
  return job;
}

}  // namespace ringfold::cli
