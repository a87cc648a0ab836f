// A small job whose rows are known: rings of one pixel's width, each with a count of its own.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/doctor/doctor.hpp"
#include "io/h5/write.hpp"
#include "io/results/result.hpp"
#include "job/integrate/job.hpp"

namespace ringfold::doctor {
namespace {

constexpr Index rings = 16;
constexpr Index side = 2 * rings;
constexpr double pixel_m = 1e-3;

std::uint32_t counts_in(Index frame, Index ring) {
  return static_cast<std::uint32_t>(1 + frame * side + ring);
}

// The beam meets a corner of four pixels, so no pixel's centre lies on the edge of a ring.
void write_rings(const std::string& path, Index frames) {
  std::vector<std::uint32_t> pixels;
  pixels.reserve(frames * side * side);
  for (Index at = 0; at < frames * side * side; ++at) {
    const auto from_beam = [](Index place) { return static_cast<double>(place % side - rings) + 0.5; };
    const auto ring = static_cast<Index>(std::hypot(from_beam(at / side), from_beam(at)));
    pixels.push_back(counts_in(at / (side * side), ring));
  }
  h5::create_file(path, [&](hid_t file) {
    const h5::Handle properties = h5::dataset_properties();
    const std::vector<hsize_t> chunk{1, side, side};
    h5::check(H5Pset_chunk(properties, 3, chunk.data()), "cannot write {}", path);
    const std::vector shape{frames, side, side};
    h5::write_selection(h5::create_dataset(file, "frames", PixelType::u32, shape, properties),
                        h5::rows_of(shape, {0, frames}), PixelType::u32, std::as_bytes(std::span(pixels)));
  });
  File(path, File::Mode::update).sync();
}

Setup setup_for_rings() {
  Setup setup;
  Calibration& calibration = setup.detectors[0].calibration.emplace();
  calibration.detector.pixel1_m = calibration.detector.pixel2_m = pixel_m;
  calibration.pose = {.distance_m = 0.1, .poni1_m = rings * pixel_m, .poni2_m = rings * pixel_m};
  OutputSetup& output = setup.outputs[0];
  output.unit = "r_mm";
  output.npt = rings;
  output.radial_range = Interval{0, rings};
  output.split = Split::no;
  output.solid_angle = false;
  return setup;
}

void expect_rings(const std::string& path, Index frames) {
  const results::Result result(path, "");
  if (result.rows() != frames) throw Failed("{} has {} rows instead of {}", path, result.rows(), frames);
  std::vector<Index> rows(frames);
  std::iota(rows.begin(), rows.end(), 0);
  result.for_each_row(result.expect("I"), rows, [&](Index row, std::span<const double> values) {
    for (Index ring = 0; ring < rings; ++ring) {
      if (values[ring] != counts_in(row, ring))
        throw Failed("row {} has {} in bin {} instead of {}", row, values[ring], ring, counts_in(row, ring));
    }
  });
}

}  // namespace

Finding check_job(job::Team& team, const std::string& scratch, WriteMode mode) {
  if (mode == WriteMode::collective && !team.writes_collectively())
    return {Verdict::untested, "this build has no MPI"};
  const Index frames = std::clamp<Index>(64 * Index{team.size()}, 256, 16384);
  job::Integration job;
  job.input.paths = {scratch + "/rings.h5"};
  job.setup = setup_for_rings();
  job.output.path = fmt::format("{}/result-{}.h5", scratch, static_cast<int>(mode));
  job.output.mode = mode;
  job.output.stall_timeout = team.timeout;
  job::Report report;
  const auto failure = attempt([&] {
    team.from_root([&] {
      if (!file_exists(job.input.paths[0])) write_rings(job.input.paths[0], frames);
    });
    job::MatrixCache cache;
    report = job::run_job(team, job, cache, {});
    if (cache.built_together) cache.built_together->release();
    team.from_root([&] { expect_rings(job.output.path, frames); });
  });
  if (!failure)
    return {Verdict::ok,
            fmt::format("all {} rows are right, after {}", frames, duration_text(report.seconds))};
  if (failure->code == ExitCode::interrupted) failure->raise();
  return {Verdict::problem, failure->message, "use a write mode that passes, and report this as a bug"};
}

}  // namespace ringfold::doctor
