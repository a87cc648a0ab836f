#include "job/simulate/simulate.hpp"

#include <filesystem>

#include "base/limits.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "io/results/staged.hpp"
#include "job/convert/write_stack.hpp"
#include "job/simulate/poisson.hpp"
#include "job/simulate/scene.hpp"

namespace ringfold::simulate {
namespace {

Index frame_count(const Arguments& arguments) {
  const Index frames = parse_integer(arguments.last("frames").value_or("100"), "--frames");
  if (frames < 1) throw Refused("--frames {}: simulate one frame or more", frames);
  return limits::check(frames, limits::frames, "--frames: the frames");
}

/// The file may be someone's calibration, which only --overwrite may replace.
void check_poni(const std::string& path, const std::string& text, bool overwrite) {
  if (overwrite || !file_exists(path) || read_text_file(path) == text) return;
  throw Refused(
      "{} exists and holds another geometry; add --overwrite to replace it, or choose another output", path);
}

}  // namespace

std::vector<Option> options() {
  std::vector<Option> table{
      {"scene", scene_names,
       "Eiger 4M uint32: tutorial (smooth), powder (sharp rings; the default), sparse (the powder at 0.002 "
       "of the "
       "counts). Eiger 4M uint16: lit (0.5% of the pixels count). 256 x 256 uint16: small."},
      {"frames", "N", "How many frames. Default: 100."},
      {"seed", "N", "The same seed gives the same frames, on any number of ranks. Default: 0."}};
  for (Option& option : convert::stack_file_options()) table.push_back(std::move(option));
  return table;
}

std::string run_simulate(mpi::Communicator& ranks, const Arguments& arguments,
                         const job::Observer& observer) {
  const Stopwatch watch;
  const auto numbers = ranks.from_root([&] {
    if (!arguments.positional.empty()) {
      throw Refused("simulate reads no input, yet was given {}; name the output with -o",
                    in_quotes(arguments.positional[0]));
    }
    return std::pair(frame_count(arguments), parse_integer(arguments.last("seed").value_or("0"), "--seed"));
  });
  const Index frames = numbers.first;
  const auto seed = static_cast<std::uint64_t>(numbers.second);
  Scene scene;
  ranks.together([&] { scene = make_scene(arguments.last("scene").value_or("powder")); });

  std::unique_ptr<results::StagedOutput> output;
  std::string poni_path;
  const auto [file, path] = ranks.from_root([&] {
    Notices notices;
    const auto planned = convert::plan_stack_file(arguments, {frames, scene.shape.rows, scene.shape.columns},
                                                  scene.type, notices);
    for (const std::string& notice : notices) observer.notice(notice);
    output = std::make_unique<results::StagedOutput>(planned.path, arguments.has("overwrite"),
                                                     std::vector<std::string>{});
    poni_path = std::filesystem::path(planned.path).replace_extension(".poni");
    check_poni(poni_path, scene.poni, arguments.has("overwrite"));
    return std::pair(planned, output->path());
  });

  const PoissonImage image(scene.means);
  Bytes pixels(scene.shape.pixels() * size_of(scene.type));
  convert::ChunkSource source;
  source.farm.work.todo = {{0, frames}};
  source.produce = [&](Range items, const convert::PutChunk& put, const job::Pulse& pulse) {
    for (Index frame = items.begin; frame < items.end; ++frame) {
      image.draw(seed, frame, frame % scene.offset_period, scene.type, pixels);
      put(frame, pixels);
      pulse();
    }
  };
  const Index stored_bytes = convert::write_stack(ranks, file, path, std::move(source), observer);
  ranks.from_root([&] {
    replace_file(poni_path, scene.poni);
    output->commit();
  });
  return fmt::format("{}; its geometry is in {}", convert::summary(file, stored_bytes, watch.seconds()),
                     poni_path);
}

}  // namespace ringfold::simulate
