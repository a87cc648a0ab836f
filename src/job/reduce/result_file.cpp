#include "job/reduce/result_file.hpp"

#include "io/h5/write.hpp"

namespace ringfold::reduce {
namespace {

constexpr Index format_version = 1;

std::vector<Index> joined(std::vector<Index> first, const std::vector<Index>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

h5::Selection whole(const std::vector<Index>& shape) { return h5::rows_of(shape, {0, shape[0]}); }

/// Views of the series in the scan's shape.
void write_maps(hid_t entry, const std::vector<Series>& all, Index frames,
                const std::vector<Index>& scan_shape) {
  const h5::Handle group = h5::create_group(entry, "map", "NXdata");
  h5::set_string(group, "signal", all.front().name);
  for (const Series& series : all) {
    const std::vector<Index> flat = joined({frames}, series.shape);
    const std::vector<Index> folded = joined(scan_shape, series.shape);
    h5::VirtualDataset view(PixelType::f64, folded, std::numeric_limits<double>::quiet_NaN());
    view.map(whole(folded), {".", fmt::format("/entry/data/{}", series.name), flat}, whole(flat));
    view.create(group, series.name);
  }
}

void write_parameters(hid_t entry, const Request& request) {
  const h5::Handle group = h5::create_group(entry, "reduction", "NXprocess");
  h5::write_string(group, "program", "ringfold");
  h5::write_string(group, "version", std::string(version()));
  if (request.annuli.empty()) return;
  h5::write_numbers(group, "center", request.center);
  h5::write_array(group, "annuli", PixelType::f64, std::array<Index, 2>{std::ssize(request.annuli), 2},
                  std::as_bytes(std::span(request.annuli)));
}

}  // namespace

ResultFile::ResultFile(std::string path, const Request& request, Index frames,
                       const std::vector<Index>& scan_shape)
    : path_(std::move(path)), shape_(request.shape), series_(series_of(request)) {
  h5::create_file(path_, [&](hid_t root) {
    h5::set_string(root, "default", "entry");
    h5::set_integer(root, "ringfold_reduce_version", format_version);
    const h5::Handle entry = h5::create_group(root, "entry", "NXentry");
    const bool has_maps = !scan_shape.empty() && !series_.empty();
    h5::set_string(entry, "default", has_maps && !request.wants_images() ? "map" : "data");
    const h5::Handle data = h5::create_group(entry, "data", "NXdata");
    h5::set_string(data, "signal", request.sum ? "sum" : request.max ? "max" : series_.front().name);
    for (const Series& series : series_) {
      offsets_.push_back(
          h5::offset_of(h5::reserve(data, series.name, PixelType::f64, joined({frames}, series.shape))));
    }
    if (has_maps) write_maps(entry, series_, frames, scan_shape);
    write_parameters(entry, request);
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

void ResultFile::finish(const Images& images) {
  file_.close();
  if (images.valid_frames.empty()) return;
  h5::update_file(path_, [&](hid_t root) {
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
}

}  // namespace ringfold::reduce
