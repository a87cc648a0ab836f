#include "job/reduce/reduce.hpp"

#include "base/stopwatch.hpp"
#include "io/results/staged.hpp"
#include "job/convert/input.hpp"
#include "job/integrate/console.hpp"
#include "job/integrate/frame_order.hpp"
#include "job/reduce/result_file.hpp"
#include "mpi/shared_blocks.hpp"

namespace ringfold::reduce {
namespace {

/// One rank's work on its batches.
class Reducer {
 public:
  Reducer(const Request& request, PixelType type, const std::vector<ByteView>& slabs)
      : validity_(type, request.invalid),
        images_(blank_images(request)),
        pixels_(request.wants_images() ? request.shape.pixels() * size_of(type) : 0) {
    if (request.wants_frame_values()) values_.emplace(request, slabs);
  }

  void add(std::span<Frame> frames, std::vector<double>& values) {
    for (Frame& frame : frames) {
      // Which values are invalid depends on the type.
      if (frame.error.empty() && frame.type != validity_.type) {
        frame.error = fmt::format("it is {}, where the first input is {}", name_of(frame.type),
                                  name_of(validity_.type));
      }
    }
    if (values_) values_->append(frames, values);
    if (pixels_.empty()) return;
    for (Frame& frame : frames) {
      if (io::copy_pixels(frame, validity_.type, pixels_)) add_frame(images_, pixels_, validity_);
    }
  }

  Images& images() { return images_; }

 private:
  kernel::Validity validity_;
  Images images_;
  Bytes pixels_;
  std::optional<FrameValues> values_;
};

/// What the root alone holds.
struct Root {
  Root(const Arguments& arguments, convert::Input& input, const Request& request)
      : output(arguments.last("output").value_or(""), arguments.has("overwrite"),
               files_read(arguments, input)),
        file(output.path(), request, input.info().selected.size(), input.scan_shape()),
        order(input.stack(), input.info().selected.list()) {}

  static std::vector<std::string> files_read(const Arguments& arguments, const convert::Input& input) {
    std::vector<std::string> paths = input.paths();
    for (const std::string& mask : arguments.all("mask")) paths.push_back(mask.substr(0, mask.find("::")));
    return paths;
  }

  results::StagedOutput output;
  ResultFile file;
  job::FrameOrder order;
};

job::Farm farm_of(const Request& request, convert::Input& input, Reducer& reducer, Root* root) {
  job::Farm farm;
  if (root != nullptr) farm.work = root->order.work();
  farm.work.reissue = !request.wants_images();  // A task that is done twice would be in the sum twice.
  farm.describe = [&input, root](Range items) { return input.stack().describe(root->order.frames(items)); };
  farm.prefetch = [&input](ByteView task) { input.announce(task); };
  farm.perform = [&input, &reducer](Range, ByteView, const job::Pulse& pulse) {
    std::vector<double> values;
    input.read_task([&](const io::Batch& batch) { reducer.add(batch.frames, values); }, pulse);
    return to_wire(values);
  };
  farm.collect = [&input, root](Range items, ByteView values) {
    std::vector<Index> positions;
    for (const Index frame : root->order.frames(items)) positions.push_back(input.position_of(frame));
    root->file.write_values(positions, from_wire<std::vector<double>>(values));
  };
  return farm;
}

}  // namespace

std::vector<Option> options() {
  std::vector<Option> table{{"output,o", "FILE", "The HDF5 file to write.", Option::Kind::path},
                            {"overwrite", "", "Replace the output if it exists."}};
  for (Option& option : request_options()) table.push_back(std::move(option));
  for (Option& option : convert::input_options()) table.push_back(std::move(option));
  return table;
}

std::string run_reduce(mpi::Communicator& ranks, const Arguments& arguments, const job::Observer& observer) {
  const Stopwatch watch;
  convert::Input input(ranks, arguments, observer);
  std::unique_ptr<Root> root;
  const Request request = ranks.from_root([&] {
    Notices notices;
    Request read = read_request(arguments, input.info(), notices);
    root = std::make_unique<Root>(arguments, input, read);
    for (const std::string& notice : notices) observer.notice(notice);
    return read;
  });

  mpi::SharedBlocks slabs(ranks, slab_count(request), [&](Index slab) { return packed_slab(request, slab); });
  std::unique_ptr<Reducer> reducer;
  ranks.together([&] { reducer = std::make_unique<Reducer>(request, input.info().type, slabs.blocks()); });
  input.naming_bad_frames(
      ranks, [&] { job::run_farm(ranks, farm_of(request, input, *reducer, root.get()), observer); });
  combine(ranks, request, reducer->images());
  ranks.from_root([&] {
    root->file.finish(reducer->images());
    root->output.commit();
  });
  return fmt::format("reduced {} frames to {} in {}", input.info().selected.size(),
                     arguments.last("output").value_or(""), job::duration_text(watch.seconds()));
}

}  // namespace ringfold::reduce
