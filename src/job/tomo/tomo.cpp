#include "job/tomo/tomo.hpp"

#include <algorithm>
#include <filesystem>
#include <numbers>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "compute/steps/sinogram.hpp"
#include "job/analysis/mean.hpp"
#include "job/pass/inputs.hpp"
#include "job/tomo/slices.hpp"

namespace ringfold::tomo {
namespace {

results::Series motor_of(const results::Result& result, const std::string& name, const char* option) {
  std::vector<std::string> names;
  for (results::Series& series : result.counters()) {
    if (series.name == name) return std::move(series);
    names.push_back(series.name);
  }
  throw Refused("{}; {} has {}. `integrate --copy` carries a motor along",
                name.empty() ? fmt::format("name a motor with {}", option)
                             : fmt::format("{}: there is no motor named {}", option, in_quotes(name)),
                result.path(), names.empty() ? "none" : join(names, ", "));
}

steps::Placement place(const results::Result& result, const results::Series& translation,
                       results::Series rotation, Notices& notices) {
  if (lower_case(rotation.units).starts_with("rad")) {
    for (double& angle : rotation.values) angle *= 180 / std::numbers::pi;
  }
  steps::Placement placement = steps::place_rows(translation.values, rotation.values);
  limits::product(std::array{placement.translations, placement.translations}, limits::frames,
                  "the slice's voxels");
  Index unplaced = 0;
  std::vector<bool> is_measured(placement.cells());
  for (Index row = 0; row < result.rows(); ++row) {
    Index& cell = placement.cell_of_row[row];
    unplaced += cell < 0 ? 1 : 0;
    if (result.status(row) != results::RowStatus::good) cell = -1;
    if (cell >= 0) is_measured[cell] = true;
  }
  if (unplaced > 0)
    notices.push_back(fmt::format("left out {} without a position", counted(unplaced, "row")));
  if (const Index gaps = std::count(is_measured.begin(), is_measured.end(), false); gaps > 0)
    notices.push_back(fmt::format(
        "{} of the {} places in the sinogram have no good row, and are filled from their neighbours", gaps,
        placement.cells()));
  const double gap = steps::widest_gap_deg(placement.angles_deg);
  if (gap > std::max(20.0, 3 * 180 / static_cast<double>(placement.angles_deg.size())))
    notices.push_back(
        fmt::format("no projection lies within a range of {:.0f} degrees, so the slice will be smeared; is "
                    "--rotation in degrees?",
                    gap));
  return placement;
}

/// From the sinogram of each row's total.
double find_axis(const results::Result& result, const steps::Placement& placement,
                 const std::vector<Index>& good) {
  const results::Column& column = result.expect("I");
  steps::Sinograms totals(placement, 0);
  result.read_rows(column, good, PixelType::f32, [&](Range places, ByteView bytes) {
    const std::span values(reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float));
    for (Index i = 0; i < places.size(); ++i) {
      totals.add(good[places.begin + i],
                 std::array{steps::total_of(values.subspan(i * column.elements(), column.elements()),
                                            static_cast<float>(result.pattern().empty))});
    }
  });
  totals.fill_gaps();
  totals.subtract_air();
  if (const auto axis = totals.find_axis()) return *axis;
  throw Refused("cannot find the rotation axis in {}; give its translation with --axis", result.path());
}

double index_of_axis(double position, const steps::Placement& placement) {
  const auto last = static_cast<double>(placement.translations - 1);
  const double index = (position - placement.first_translation) / placement.translation_step;
  if (index >= -1e-6 && index <= last + 1e-6) return std::clamp(index, 0.0, last);
  throw Refused(
      "--axis {:g} lies outside the translations, which run from {:g} to {:g}; give it in their unit",
      position, placement.first_translation, placement.first_translation + last * placement.translation_step);
}

double position_of_axis(const Geometry& geometry) {
  return geometry.placement.first_translation + geometry.axis * geometry.placement.translation_step;
}

/// Turns the description of a copy into that of the slice.
void describe_slice(const Tomography& job, const Geometry& geometry, const std::string& units,
                    results::Description& description) {
  const steps::Placement& placement = geometry.placement;
  const Index size = placement.translations;
  description.rows = geometry.voxels();
  description.files = {std::filesystem::absolute(job.input)};
  description.origins = {{0, 0, 0, description.rows}};
  description.series.clear();
  description.monitor.clear();
  std::vector<double> places;
  for (Index step = -(size / 2); step < size - size / 2; ++step)
    places.push_back(static_cast<double>(step) * placement.translation_step);
  description.scan = {};
  description.scan.shape = {size, size};
  description.scan.axes = {{"y", "y", units, places, {}}, {"x", "x", units, places, {}}};
  for (results::Pattern& pattern : description.patterns) {
    pattern.constants = {
        {"tomo/axis", {}, {position_of_axis(geometry)}, units},
        {"tomo/angles", {std::ssize(placement.angles_deg)}, placement.angles_deg, "degrees"}};
  }
  description.identity =
      description.identity + NamedTexts{{"translation", job.translation},
                                        {"rotation", job.rotation},
                                        {"axis", number_text(position_of_axis(geometry))},
                                        {"subtract_air", job.subtract_air ? "true" : "false"}};
}

}  // namespace

job::Report run_tomo(job::Team& team, const Tomography& job, const Observer& observer) {
  job::Report report;
  const std::vector<results::Result> input = analysis::open_input(team, job, observer);
  analysis::DerivedRows derived;
  Geometry geometry;
  std::string units;
  team.from_root([&] {
    const results::Result& first = input.front();
    const results::Series translation = motor_of(first, job.translation, "--translation");
    const results::Series rotation = motor_of(first, job.rotation, "--rotation");
    const std::vector<Index> good = analysis::good_rows_of(first);
    job::with_notices(observer, [&](Notices& notices) {
      geometry.placement = place(first, translation, rotation, notices);
    });
    geometry.axis =
        job.axis ? index_of_axis(*job.axis, geometry.placement) : find_axis(first, geometry.placement, good);
    geometry.subtract_air = job.subtract_air;
    units = translation.units;
    derived.description = analysis::describe_copy(job, input, {"I"});
    describe_slice(job, geometry, units, derived.description);
  });
  team.broadcast(geometry);

  Slices slices(team, input, geometry, job.memory_bytes);
  derived.prepare = [&](const results::Target& target, const Observer& quiet) {
    slices.reconstruct(target, quiet);
  };
  derived.fill = [&](std::span<const Index> voxels, const RowLayout& layout, std::span<std::byte> rows) {
    slices.read(voxels, layout, rows);
  };
  analysis::write_derived(team, job, derived, observer, report);
  report.text = fmt::format(
      "Reconstructed {0} x {0} voxels from {1}, with the axis at {2} = {3:.6g}{4}\nWrote {5} in {6}",
      geometry.placement.translations, counted(std::ssize(geometry.placement.angles_deg), "angle"),
      job.translation, position_of_axis(geometry), units.empty() ? "" : " " + units, report.output,
      duration_text(report.seconds));
  return report;
}

}  // namespace ringfold::tomo
