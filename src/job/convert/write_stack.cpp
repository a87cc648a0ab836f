#include "job/convert/write_stack.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "io/formats/hdf5/filters.hpp"
#include "io/formats/hyperspy.hpp"
#include "io/formats/zarr/writer.hpp"
#include "io/results/nexus.hpp"
#include "io/results/result.hpp"
#include "io/results/scan_map.hpp"
#include "io/results/staged.hpp"
#include "job/convert/blocks.hpp"
#include "job/convert/hdf5_chunks.hpp"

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

io::ZarrWriter zarr_writer(const StackFile& file, const std::string& path) {
  return {file.container == Container::zspy ? fmt::format("{}/{}", path, io::signal_array) : path,
          {file.shape, file.chunk_shape, file.type, file.chain, file.zarr_version}};
}

/// The consumer of `convert` and `simulate`. It cuts the frames into chunks.
class ChunkCutter : public job::Consumer {
 public:
  explicit ChunkCutter(const StackFile& file)
      : file_(file), scan_{file.scan_shape(), file.zigzag, {}}, blocks_(file) {}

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

 protected:
  virtual void put(Index chunk, ByteView values) = 0;
  const StackFile& file() const { return file_; }

 private:
  const StackFile& file_;
  results::Scan scan_;
  Blocks blocks_;
  BlockFiller filler_{blocks_};
  std::span<const Index> rows_;
};

class ZarrEncoder final : public ChunkCutter {
 public:
  ZarrEncoder(const StackFile& file, const std::string& path)
      : ChunkCutter(file), zarr_(zarr_writer(file, path)) {}

  Index stored_bytes = 0;

  Bytes task_result() override { return to_wire(std::exchange(task_bytes_, 0)); }
  void collect(std::span<const Index>, ByteView result) override { stored_bytes += from_wire<Index>(result); }

 private:
  void put(Index chunk, ByteView values) override { task_bytes_ += zarr_.write_chunk(chunk, values); }

  io::ZarrWriter zarr_;
  Index task_bytes_ = 0;
};

class Hdf5Encoder final : public ChunkCutter {
 public:
  Hdf5Encoder(const StackFile& file, const job::RowOrder& order, Hdf5Chunks& chunks)
      : ChunkCutter(file), order_(order), chunks_(chunks) {}

  Bytes task_result() override { return chunks_.end_task(); }
  void collect(std::span<const Index> rows, ByteView result) override {
    const Index first = rows.data() - order_.rows.data();
    chunks_.collect({first, first + std::ssize(rows)}, result);
  }
  void finish() override { chunks_.finish(); }

 private:
  void put(Index chunk, ByteView values) override {
    if (!file().chain.empty()) codec::encode(file().chain, values, encoded_);
    chunks_.put(chunk, file().chain.empty() ? values : encoded_);
  }

  const job::RowOrder& order_;
  Hdf5Chunks& chunks_;
  Bytes encoded_;
};

/// What the two writers work with, and what they leave on the root.
struct Writing {
  job::Team& team;
  job::Source& source;
  StackToWrite& stack;
  const std::string& path;
  const Observer& observer;
  job::Report& report;
  std::vector<results::RowLabel> skipped{};
  Index stored_bytes = 0;

  void write_zarr() {
    team.from_root([&] {
      if (stack.file.container == Container::zspy) io::write_zspy_groups(path, signal_of(stack));
      zarr_writer(stack.file, path).create(motor_attributes(stack.scan));
    });
    report.end_phase("setup");
    // A stalled rank that woke up would write over a chunk of the finished output.
    stack.plan.work.reissue = false;
    ZarrEncoder encoder(stack.file, path);
    skipped = run_pass(team, source, encoder, stack.plan, observer, report);
    stored_bytes = encoder.stored_bytes;
  }

  void write_hdf5() {
    std::optional<ChunkIndex> index;
    // On NFS, writes from two hosts to one page can undo each other.
    const std::string only_host = team.from_root([&] {
      h5::create_file(path, [&](hid_t root) { create_hdf5(root, stack); });
      index.emplace(stack.file, path, dataset_of(stack.file));
      return is_on_nfs(path) ? team.location().host : "";
    });
    const bool through_root = !only_host.empty() && only_host != team.location().host;
    report.end_phase("setup");

    // A rank that stalls may not have written its chunks, so another pass makes them again.
    job::PassPlan& plan = stack.plan;
    for (bool is_first = true; team.from_root([&] { return !plan.order.rows.empty(); }); is_first = false) {
      std::optional<Hdf5Chunks> chunks;
      team.together([&] { chunks.emplace(team, path, index ? &*index : nullptr, through_root); });
      Hdf5Encoder encoder(stack.file, plan.order, chunks.value());
      job::Report again;
      job::Report& of_pass = is_first ? report : again;
      const auto bad = run_pass(team, source, encoder, plan, observer, of_pass);
      if (is_first) skipped = bad;
      team.from_root([&] {
        expect_skipped_before(bad);
        plan.order = rows_of_stalled(of_pass.ranks, chunks.value());
      });
    }
    team.from_root([&] {
      index.value().close();
      stored_bytes = index.value().stored_bytes();
    });
  }

  job::RowOrder rows_of_stalled(const std::vector<job::RankReport>& ranks, const Hdf5Chunks& chunks) const {
    const job::RowOrder& order = stack.plan.order;
    job::RowOrder lost;
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
      if (!ranks[rank].stalled) continue;
      for (const Range items : chunks.written_by(rank)) {
        for (Index item = items.begin; item < items.end; ++item) {
          lost.rows.push_back(order.rows[item]);
          lost.group_starts.push_back(order.group_starts[item]);
        }
      }
    }
    return lost;
  }

  void expect_skipped_before(const std::vector<results::RowLabel>& bad) const {
    std::set<Index> rows;
    for (const results::RowLabel& label : bad) rows.insert(label.row);
    for (const results::RowLabel& label : skipped) rows.erase(label.row);
    if (!rows.empty())
      throw Failed("a frame that a stalled rank had read cannot be read again; run the job again");
  }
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

  // A task's chunks wait in memory until it ends. Two frames give the root time to send the next.
  constexpr Index task_bytes = Index{12} << 20;
  stack.plan.work.batch = 1;
  stack.plan.work.max_task = std::max<Index>(2, task_bytes / Blocks(file).frame_bytes());
  Writing writing{team, source, stack, path, observer, report};
  if (file.is_folder()) {
    writing.write_zarr();
  } else {
    writing.write_hdf5();
  }
  report.end_phase("integrate");

  team.from_root([&] {
    report.output = file.path;
    report.rows = report.frames = report.frames_done;
    if (file.container == Container::nexus && !writing.skipped.empty()) {
      std::vector<results::RowStatus> statuses(report.rows);
      for (const results::RowLabel& label : writing.skipped)
        statuses[point_of(stack.scan.scan, label.row)] = label.status;
      h5::update_file(path, [&](hid_t root) { results::write_row_table(root, statuses, {}); });
    }
    output->commit();
    report.end_phase("merge");
    report.text = fmt::format("wrote {} in {}: {} {}, chunks of {}, {}, {} ({} a frame)", file.path,
                              duration_text(report.seconds), extents_text(file.shape), name_of(file.type),
                              extents_text(file.chunk_shape), codec::name_of(file.chain),
                              size_text(writing.stored_bytes), size_text(writing.stored_bytes / report.rows));
  });
}

}  // namespace ringfold::convert
