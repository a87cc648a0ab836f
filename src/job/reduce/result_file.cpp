#include "job/reduce/result_file.hpp"

#include "base/checksum.hpp"
#include "io/h5/read.hpp"
#include "io/results/grid.hpp"
#include "io/results/identity.hpp"
#include "io/results/nexus.hpp"
#include "io/results/scan_map.hpp"

namespace ringfold::reduce {
namespace {

constexpr Index format_version = 1;

/// Views of the series in the scan's shape.
void write_maps(hid_t entry, const std::vector<FrameQuantity>& all, Index frames,
                const job::ScanOfRows& scan) {
  const h5::Handle group = h5::create_group(entry, "map", "NXdata");
  h5::set_string(group, "signal", all.front().name);
  h5::set_integer(group, "zigzag", scan.scan.zigzag ? 1 : 0);
  const auto axes = write_scan(scan.scan, scan.series, group, group, {"frame-sum", "com", "annular"});
  h5::set_strings(group, "axes", axes + std::vector<std::string>(all.front().shape.size(), "."));
  for (const FrameQuantity& series : all)
    create_twin(scan.scan, frames, {"/entry/data/" + series.name, PixelType::f64, series.shape}, group,
                series.name);
}

void write_parameters(hid_t entry, const Request& request, const NamedTexts& identity) {
  const h5::Handle group = h5::create_group(entry, "reduction", "NXprocess");
  h5::write_string(group, "program", "ringfold");
  h5::write_string(group, "version", std::string(version()));
  results::write_identity(group, identity);
  if (request.annuli.empty()) return;
  h5::write_numbers(group, "center", request.middle());
  h5::write_array(group, "annuli", PixelType::f64, std::array<Index, 2>{std::ssize(request.annuli), 2},
                  std::as_bytes(std::span(request.annuli)));
}

}  // namespace

ResultFile::ResultFile(std::string path, const Request& request, Index frames, const job::ScanOfRows& scan,
                       const NamedTexts& identity)
    : path_(std::move(path)),
      shape_(request.shape),
      statuses_(frames),
      contents_(frames),
      scan_(scan),
      series_(quantities_of(request)) {
  h5::create_file(path_, [&](hid_t root) {
    h5::set_string(root, "default", "entry");
    h5::set_integer(root, "ringfold_reduce_version", format_version);
    const h5::Handle entry = h5::create_group(root, "entry", "NXentry");
    const bool has_maps = !scan.scan.shape.empty() && !series_.empty();
    h5::set_string(entry, "default", has_maps && !request.wants_images() ? "map" : "data");
    const h5::Handle data = h5::create_group(entry, "data", "NXdata");
    h5::set_string(data, "signal", request.sum ? "sum" : request.max ? "max" : series_.front().name);
    for (const FrameQuantity& series : series_)
      offsets_.push_back(
          h5::offset_of(h5::reserve(data, series.name, PixelType::f64, std::vector{frames} + series.shape)));
    if (has_maps) write_maps(entry, series_, frames, scan);
    write_parameters(entry, request, identity);
  });
  file_ = File(path_, File::Mode::update);
}

void ResultFile::write_values(std::span<const Index> positions, std::span<const double> values) {
  const Index frame_width = std::ssize(values) / std::ssize(positions);
  Index column = 0;
  std::vector<double> run;
  for (std::size_t i = 0; i < series_.size(); ++i) {
    const Index width = series_[i].width();
    for (Index frame = 0; frame < std::ssize(positions); ++frame) {
      const auto entry = values.subspan(frame * frame_width + column, width);
      run.insert(run.end(), entry.begin(), entry.end());
      if (frame + 1 < std::ssize(positions) && positions[frame + 1] == positions[frame] + 1) continue;
      const Index first = (positions[frame] + 1) * width - std::ssize(run);
      file_.write(offsets_[i] + first * size_of(PixelType::f64), std::as_bytes(std::span(run)));
      run.clear();
    }
    column += width;
  }
}

void ResultFile::finish(const Images& images, std::span<const results::RowLabel> skipped) {
  file_.close();
  for (const results::RowLabel& label : skipped) statuses_[label.row] = label.status;
  h5::update_file(path_, [&](hid_t root) {
    write_row_table(root, statuses_, scan_.series);
    const auto write_hash = [&](const char* name, std::uint64_t hash) {
      h5::write_array(root, name, PixelType::u64, std::array<Index, 1>{1}, std::as_bytes(std::span(&hash, 1)))
          .close("cannot write {}", name);
    };
    write_hash(hash_paths.content, content_of(contents_, scan_));
    write_hash(hash_paths.stamp, 0);
    const auto write = [&](const char* name, PixelType type, const auto& values) {
      if (values.empty()) return;
      h5::Handle image = h5::write_array(root, name, type, std::array{shape_.rows, shape_.columns},
                                         std::as_bytes(std::span(values)));
      h5::set_string(image, "interpretation", "image");
      image.close("cannot write {}", name);
    };
    write("/entry/data/sum", PixelType::f64, images.sum);
    write("/entry/data/max", PixelType::f64, images.max);
    write("/entry/data/valid_frames", PixelType::u32, images.valid_frames);
  });
  results::fill_grids(path_, directory_of(path_));
}

std::uint64_t content_of(std::span<const std::uint64_t> frames, const job::ScanOfRows& scan) {
  std::uint64_t hash = mix_hash(checksum(std::as_bytes(frames)), scan.scan.zigzag);
  hash = checksum(std::as_bytes(std::span(scan.scan.shape)), hash);
  for (const results::Axis& axis : scan.scan.axes)
    hash = checksum(std::as_bytes(std::span(axis.centres)), hash);
  for (const results::Series& motor : scan.series)
    hash = checksum(std::as_bytes(std::span(motor.values)),
                    results::identity_hash({{motor.name, motor.units}}, hash));
  return hash;
}

}  // namespace ringfold::reduce
