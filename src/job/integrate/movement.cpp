#include "job/integrate/movement.hpp"

#include "compute/matrix/builder.hpp"
#include "io/config/output_plan.hpp"
#include "job/pass/scan.hpp"

namespace ringfold::job {
namespace {

using geometry::Placement;

/// Those at which the wavelength, or a number of the pose, is least or greatest.
std::vector<Placement> outermost(const Inputs& inputs) {
  std::vector<Placement> found;
  for (const DetectorInput& detector : inputs.detectors) {
    for (std::size_t k = 0; k < Placement{}.numbers().size(); ++k) {
      const auto is_less = [&](const Placement& a, const Placement& b) {
        return a.numbers()[k] < b.numbers()[k];
      };
      const auto& all = detector.placements;
      for (const auto end : {std::min_element(all.begin(), all.end(), is_less),
                             std::max_element(all.begin(), all.end(), is_less)}) {
        if (std::find(found.begin(), found.end(), *end) == found.end()) found.push_back(*end);
      }
    }
  }
  return found;
}

void add_motors(const Inputs& inputs, std::vector<results::Series>& series) {
  for (const io::Series& motor : inputs.motion_series) {
    std::vector<double> means = row_sums(inputs, [&](Index place) { return motor.values[place]; });
    for (Index row = 0; row < inputs.rows(); ++row)
      means[row] /= static_cast<double>(inputs.places_of({row, row + 1}).size());
    const auto is_there = [&](const results::Series& other) {
      return other.name == motor.name && other.values == means;
    };
    if (std::none_of(series.begin(), series.end(), is_there))
      series.push_back({motor.name, motor.units, std::move(means)});
  }
}

}  // namespace

matrix::Movement plan_movement(const Input& input, const Inputs& inputs, Setup& setup) {
  const std::vector<Placement>& placements = inputs.first().placements;
  if (input.motion.exact_energy && input.motion.energy.empty())
    throw Refused("--exact-energy has no effect without --energy; give both");
  if (placements.empty()) return {};
  const Placement& first = placements.front();
  matrix::Movement movement{.of_pose = first.pose.has_value(),
                            .of_wavelength = first.wavelength_m > 0,
                            .joins_poses = first.pose && input.sum_frames != 1,
                            .is_exact = input.motion.exact_energy};
  if (movement.of_wavelength) {
    if (setup.wavelength_m) {
      throw Refused("--wavelength has no effect, since {} gives each frame's; drop it",
                    input.motion.energy.empty() ? input.motion.goniometer : "--energy");
    }
    setup.wavelength_m = first.wavelength_m;
  }
  if (first.pose) {
    std::optional<Calibration>& calibration = setup.detectors.at(0).calibration;
    if (calibration)
      throw Refused("{} and {} both give the geometry; drop one of them", calibration->file,
                    input.motion.goniometer);
    calibration = inputs.arm;
    calibration->pose = *first.pose;
  }
  const auto has_range = [](const OutputSetup& output) { return output.radial_range.has_value(); };
  if (std::all_of(setup.outputs.begin(), setup.outputs.end(), has_range)) return movement;
  movement.spanned = movement.of_pose ? placements : outermost(inputs);
  movement.spanned.erase(std::unique(movement.spanned.begin(), movement.spanned.end()),
                         movement.spanned.end());
  return movement;
}

void describe_movement(const Inputs& inputs, const config::ResolvedSetup& resolved,
                       results::Description& description, Notices& notices) {
  const matrix::Plan& plan = resolved.plan;
  if (!plan.movement.moves()) return;
  std::vector<matrix::DetectorPlan> visited;
  for (const Placement& placement : outermost(inputs)) {
    for (const matrix::DetectorPlan& detector : plan.detectors)
      place(placement, visited.emplace_back(detector).geometry);
    if (visited.back().geometry.wavelength_m != description.wavelength_m) description.wavelength_m = 0;
  }
  for (std::size_t k = 0; k < plan.outputs.size(); ++k) {
    const OutputSetup& output = resolved.setup.outputs[k];
    config::note_range_off_detector(output, plan.outputs[k], visited, notices);
    if (!output.analysis.strains.empty() && plan.movement.of_wavelength && description.wavelength_m == 0)
      throw Refused(
          "--strain needs one wavelength for all frames, but theirs differ; drop it, or choose other "
          "--frames");
  }
  const bool is_exact = needs_matrix_for_each(plan, resolved.rules);
  if (is_exact && !plan.movement.of_pose && !plan.movement.is_exact) {
    notices.emplace_back(
        "each energy needs a matrix of its own here, which is slow; one matrix serves all energies only for "
        "the mean pattern in q of split pixels, or for angles, and not with parallax");
  }
  add_motors(inputs, description.series);
  description.identity.emplace_back("movement", plan.movement.joins_poses ? "joined"
                                                : plan.movement.of_pose   ? "pose"
                                                : is_exact                ? "exact_energy"
                                                                          : "energy");
}

Index movement_bytes(const config::ResolvedSetup& resolved) {
  constexpr Index bytes_a_pixel = 32;
  constexpr Index groups_a_line = 16;
  const matrix::Plan& plan = resolved.plan;
  if (!plan.movement.moves()) return 0;
  Index bytes = 0;
  for (const matrix::DetectorPlan& detector : plan.detectors) {
    const FrameShape shape = detector.geometry.detector.shape;
    std::vector<matrix::OutputRule> groups = resolved.rules;
    for (matrix::OutputRule& rule : groups)
      rule.shape = {rule.bins() + groups_a_line * (shape.rows + shape.columns)};
    bytes += needs_matrix_for_each(plan, resolved.rules)
                 ? bytes_a_pixel * shape.pixels() * std::ssize(plan.outputs)
                 : kernel::engine_bytes(groups, shape.pixels(), 0, 0);
  }
  return bytes;
}

}  // namespace ringfold::job
