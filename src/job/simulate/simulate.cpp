#include "job/simulate/simulate.hpp"

#include <deque>
#include <filesystem>
#include <numeric>

#include "base/file.hpp"
#include "base/text.hpp"
#include "io/results/scan_map.hpp"
#include "job/convert/write_stack.hpp"
#include "job/simulate/poisson.hpp"
#include "job/simulate/scene.hpp"

namespace ringfold::simulate {
namespace {

class SceneSource final : public job::Source {
 public:
  SceneSource(const Scene& scene, Index seed)
      : scene_(scene),
        seed_(seed),
        image_(scene.means),
        pixels_(scene.shape.pixels() * size_of(scene.type)) {}

  void describe(job::RowTask& task) override {
    task.parts.push_back({to_wire(task.rows), std::vector<Index>(task.rows.size())});
    std::iota(task.parts[0].row_of.begin(), task.parts[0].row_of.end(), 0);
  }
  void announce(ByteView frames) override { parts_.push_back(from_wire<std::vector<Index>>(frames)); }

  void close() override { parts_.clear(); }

  io::Batch next() override {
    if (parts_.front().empty()) return parts_.pop_front(), io::Batch{};
    number_ = parts_.front().front();
    parts_.front().erase(parts_.front().begin());
    if (scene_.change) {
      means_.resize(scene_.means.size());
      scene_.change(number_, means_);
      image_.set_means(means_);
    }
    image_.draw(seed_, number_, number_ % scene_.offset_period, scene_.type, pixels_);
    frame_ = {&stream_, Encoding::pixels, scene_.type, ""};
    return {{&frame_, 1}, {&number_, 1}};
  }

 private:
  const Scene& scene_;
  std::uint64_t seed_;
  PoissonImage image_;
  std::vector<float> means_;
  Bytes pixels_;
  MemoryStream stream_{pixels_};
  std::deque<std::vector<Index>> parts_;
  Frame frame_;
  Index number_ = 0;
};

}  // namespace

job::Report run_simulate(job::Team& team, const Simulation& simulation, const Observer& observer) {
  job::Report report;
  Scene scene;
  team.together([&] { scene = make_scene(simulation.scene, simulation.frames); });
  convert::StackToWrite stack;
  std::string poni;
  team.from_root([&] {
    const Output& output = simulation.output;
    job::with_notices(observer, [&](Notices& notices) {
      stack.file = convert::plan_stack_file(
          output.path, simulation.storage,
          scene.scan.shape + std::vector{scene.shape.rows, scene.shape.columns}, scene.type, notices);
    });
    stack.destination = {stack.file.path, output.overwrite};
    stack.scan = {scene.scan, scene.series, {}};
    const Index frames = points_of(scene.scan);
    stack.plan.order = {std::vector<Index>(frames), std::vector<bool>(frames, true)};
    std::iota(stack.plan.order.rows.begin(), stack.plan.order.rows.end(), 0);
    // Another geometry there may be someone's calibration.
    poni = std::filesystem::path(stack.file.path).replace_extension(".poni");
    results::check_destination(
        {poni, output.overwrite || (file_exists(poni) && read_text_file(poni) == scene.poni)});
  });
  SceneSource source(scene, simulation.seed);
  convert::write_stack(team, source, stack, observer, report);
  team.from_root([&] { replace_file(poni, scene.poni); });
  report.text += "; its geometry is in " + poni;
  return report;
}

}  // namespace ringfold::simulate
