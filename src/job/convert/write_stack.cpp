#include "job/convert/write_stack.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"
#include "io/formats/hdf5/filters.hpp"
#include "io/formats/hyperspy.hpp"
#include "io/formats/zarr/writer.hpp"
#include "io/results/nexus.hpp"
#include "io/results/result.hpp"
#include "io/results/scan_map.hpp"
#include "io/results/staged.hpp"
#include "job/convert/blocks.hpp"

namespace ringfold::convert {
namespace {

io::Signal signal_of(const StackToWrite& stack) {
  const StackFile& file = stack.file;
  io::Signal signal{std::filesystem::path(file.path).stem().string(), {}};
  const std::size_t scan_axes = file.shape.size() - 2;
  for (std::size_t axis = 0; axis < scan_axes; ++axis) {
    signal.axes.push_back({scan_axes == 1 ? "frame" : fmt::format("scan_{}", axis), file.shape[axis], true});
    if (stack.scan.scan.axes.empty()) continue;
    const results::Axis& motor = stack.scan.scan.axes[axis];
    if (const auto step = results::even_step(motor))
      signal.axes.back() = {motor.name, file.shape[axis], true, motor.centres[0], *step, motor.units};
  }
  signal.axes.push_back({"row", file.shape[scan_axes]});
  signal.axes.push_back({"column", file.shape.back()});
  return signal;
}

/// A Zarr array has no neighbours, so its motors are attributes. Their values are in the order of the stack.
io::Attributes motor_attributes(const job::ScanOfRows& scan) {
  io::Attributes attributes;
  const auto add = [&](const std::string& name, const std::string& units, const std::vector<double>& values) {
    attributes.emplace_back("motor/" + name, values);
    if (!units.empty()) attributes.emplace_back("units/" + name, units);
  };
  for (const results::Axis& axis : scan.scan.axes) {
    if (!axis.centres.empty()) add(axis.name, axis.units, axis.centres);
  }
  for (const results::Series& series : scan.series)
    add(series.name, series.units, in_scan_order(scan.scan, series.values));
  return attributes;
}

void write_nexus_groups(hid_t file, const StackToWrite& stack) {
  h5::set_string(file, "default", "entry");
  h5::set_string(file, "creator", fmt::format("ringfold {}", version()));
  const h5::Handle entry = h5::create_group(file, "entry", "NXentry");
  h5::set_string(entry, "default", "data");
  const h5::Handle data = h5::create_group(entry, "data", "NXdata");
  h5::set_string(data, "signal", "data");
  const h5::Handle instrument = h5::create_group(entry, "instrument", "NXinstrument");
  const h5::Handle positioners = h5::create_group(instrument, "positioners", "NXcollection");
  h5::set_strings(
      data, "axes",
      write_scan(stack.scan.scan, stack.scan.series, data, positioners, {"data"}) + split(". .", ' '));
  const io::DeclaredInvalid& invalid = stack.invalid;
  if (!stack.pixel_mask && !invalid.lowest && !invalid.highest && !invalid.dectris_codes) return;
  const h5::Handle detector = h5::create_group(instrument, "detector", "NXdetector");
  if (invalid.lowest) h5::write_number(detector, "underload_value", invalid.lowest->value);
  if (invalid.highest) h5::write_number(detector, "saturation_value", invalid.highest->value);
  if (invalid.dectris_codes) h5::write_string(detector, "description", "Dectris");
  if (const auto& mask = stack.pixel_mask) {
    h5::write_array(detector, "pixel_mask", PixelType::u8, std::array{mask->shape.rows, mask->shape.columns},
                    std::as_bytes(std::span(mask->values)));
  }
}

std::string dataset_of(const StackFile& file) {
  return file.container == Container::hspy ? io::signal_array : "entry/data/data";
}

void create_hdf5(hid_t root, const StackToWrite& stack) {
  const StackFile& file = stack.file;
  if (file.container == Container::hspy) {
    io::write_hspy_groups(root, signal_of(stack));
    const h5::Handle motors = h5::create_group(root, directory_of(io::signal_array) + "/metadata/Motors");
    write_scan(stack.scan.scan, stack.scan.series, motors, motors, {});
  } else {
    write_nexus_groups(root, stack);
  }
  const h5::Handle properties = h5::dataset_properties();
  const std::vector<hsize_t> chunk(file.chunk_shape.begin(), file.chunk_shape.end());
  h5::check(H5Pset_chunk(properties, static_cast<int>(chunk.size()), chunk.data()), "cannot chunk {}",
            file.path);
  io::set_filters(properties, file.chain);
  const h5::Handle dataset = h5::create_dataset(root, dataset_of(file), file.type, file.shape, properties);
  if (file.container == Container::nexus) h5::set_string(dataset, "interpretation", "image");
}

/// The consumer of `convert` and `simulate`. A task's result is its chunks end to end, each after its number
/// and size.
class ChunkEncoder final : public job::Consumer {
 public:
  ChunkEncoder(const StackFile& file, std::string path)
      : file_(file),
        path_(std::move(path)),
        scan_{file.scan_shape(), file.zigzag, {}},
        blocks_(file),
        zarr_(file.container == Container::zspy ? fmt::format("{}/{}", path_, io::signal_array) : path_,
              {file.shape, file.chunk_shape, file.type, file.chain, file.zarr_version}) {}

  Index stored_bytes = 0;

  void create(const StackToWrite& stack) {
    if (!file_.is_folder()) return h5::create_file(path_, [&](hid_t root) { create_hdf5(root, stack); });
    if (file_.container == Container::zspy) io::write_zspy_groups(path_, signal_of(stack));
    zarr_.create(motor_attributes(stack.scan));
  }

  void open_rows(std::span<const Index> rows) override { rows_ = rows; }

  void add(Index, std::span<Frame> frames, std::span<const kernel::FrameUse>,
           const Heartbeat& heartbeat) override {
    for (std::size_t i = 0; i < frames.size(); ++i) {
      const Index point = point_of(scan_, rows_[i]);
      const std::span<std::byte> pixels = filler_.room_for(point);
      const bool is_good = io::copy_pixels(frames[i], file_.type, pixels);
      if (!is_good) std::fill(pixels.begin(), pixels.end(), std::byte{});
      // A chunk that HDF5 never gets reads as zeros too, and stays a missing frame for the next job.
      const bool is_left_out = !is_good && blocks_.full_frames() == 1 && !file_.is_folder();
      heartbeat();
      filler_.filled(point, [&](Index chunk, ByteView values) {
        if (!is_left_out) put(chunk, values);
        heartbeat();
      });
    }
  }

  Bytes task_result() override {
    Bytes result = std::exchange(result_, {});
    result_.reserve(result.size() + result.size() / 8);
    return result;
  }

  void collect(std::span<const Index>, ByteView result) override {
    if (file_.is_folder()) return each_chunk(result, [](Index, ByteView) {});
    const std::vector<Index> grid = io::grid_of({{path_}, file_.shape, file_.chunk_shape, file_.type});
    h5::update_file(path_, [&](hid_t root) {
      h5::Handle dataset =
          h5::own(H5Dopen2(root, dataset_of(file_).c_str(), H5P_DEFAULT), "cannot write {}", file_.path);
      each_chunk(result, [&](Index chunk, ByteView stored) {
        const std::vector<Index> place = io::unravel(chunk, grid);
        std::vector<hsize_t> corner(grid.size());
        std::transform(place.begin(), place.end(), file_.chunk_shape.begin(), corner.begin(),
                       std::multiplies());
        h5::check(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, corner.data(), stored.size(), stored.data()),
                  "cannot write {}", file_.path);
      });
      dataset.close("cannot write {}", file_.path);
    });
  }

 private:
  /// Of a Zarr chunk, only the number and size travel.
  void put(Index chunk, ByteView values) {
    if (!file_.is_folder() && !file_.chain.empty()) codec::encode(file_.chain, values, encoded_);
    const ByteView stored = file_.is_folder() ? ByteView{} : file_.chain.empty() ? values : encoded_;
    result_ =
        std::move(result_) +
        to_wire(std::pair(chunk, file_.is_folder() ? zarr_.write_chunk(chunk, values) : std::ssize(stored)));
    result_.insert(result_.end(), stored.begin(), stored.end());
  }

  void each_chunk(ByteView result, const std::function<void(Index, ByteView)>& visit) {
    constexpr Index head = 2 * sizeof(Index);
    while (!result.empty()) {
      const auto [chunk, bytes] = from_wire<std::pair<Index, Index>>(result);
      const ByteView stored = result.subspan(head, file_.is_folder() ? 0 : bytes);
      visit(chunk, stored);
      stored_bytes += bytes;
      result = result.subspan(head + stored.size());
    }
  }

  const StackFile& file_;
  std::string path_;
  results::Scan scan_;
  Blocks blocks_;
  BlockFiller filler_{blocks_};
  io::ZarrWriter zarr_;
  std::span<const Index> rows_;
  Bytes encoded_;
  Bytes result_;
};

}  // namespace

void write_stack(job::Team& team, job::Source& source, StackToWrite& stack, const Observer& observer,
                 job::Report& report) {
  const StackFile& file = stack.file;
  std::unique_ptr<results::StagedOutput> output;
  const std::string path = team.from_root([&] {
    stack.destination.holds_frames = true;
    return (output = std::make_unique<results::StagedOutput>(stack.destination))->path();
  });
  team.broadcast(stack.file);
  ChunkEncoder encoder(file, path);
  team.from_root([&] { encoder.create(stack); });
  report.end_phase("setup");

  // A task's chunks wait in memory until it ends. Two frames give the root time to send the next.
  constexpr Index task_bytes = Index{12} << 20;
  stack.plan.work.batch = 1;
  stack.plan.work.max_task = std::max<Index>(2, task_bytes / Blocks(file).frame_bytes());
  // A stalled rank that woke up would write over a chunk of the finished output.
  stack.plan.work.reissue = !file.is_folder();
  const auto skipped = run_pass(team, source, encoder, stack.plan, observer, report);
  report.end_phase("integrate");

  team.from_root([&] {
    report.output = file.path;
    report.rows = report.frames = report.frames_done;
    if (file.container == Container::nexus && !skipped.empty()) {
      std::vector<results::RowStatus> statuses(report.rows);
      for (const results::RowLabel& label : skipped)
        statuses[point_of(stack.scan.scan, label.row)] = label.status;
      h5::update_file(path, [&](hid_t root) { results::write_row_table(root, statuses, {}); });
    }
    output->commit();
    report.end_phase("merge");
    report.text = fmt::format("wrote {} in {}: {} {}, chunks of {}, {}, {} ({} a frame)", file.path,
                              duration_text(report.seconds), extents_text(file.shape), name_of(file.type),
                              extents_text(file.chunk_shape), codec::name_of(file.chain),
                              size_text(encoder.stored_bytes), size_text(encoder.stored_bytes / report.rows));
  });
}

}  // namespace ringfold::convert
