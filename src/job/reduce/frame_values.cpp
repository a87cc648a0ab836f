// The kernel adds in single precision between its folds into double. So no bin holds a whole result: the
// pixels are dealt out over many bins, whose short sums of counts stay exact, and those are added here.
#include "job/reduce/frame_values.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ringfold::reduce {
namespace {

constexpr Index bins_per_sum = 256;

/// The bins are those of the total, then the columns and the rows for the centre of mass, then each annulus.
struct Bins {
  explicit Bins(const Request& request)
      : columns(request.frame_sum ? bins_per_sum : 0),
        rows(columns + (request.com ? request.shape.columns : 0)),
        annuli(rows + (request.com ? request.shape.rows : 0)),
        end(annuli + bins_per_sum * std::ssize(request.annuli)) {}

  Index columns;
  Index rows;
  Index annuli;
  Index end;
};

std::vector<matrix::OutputRule> rules_of(const Request& request) {
  return {{.shape = {Bins(request).end}, .save_sums = true}};
}

void add_bins_of_pixel(const Request& request, const Bins& first, Index pixel,
                       std::vector<std::uint32_t>& bins) {
  const Index row = pixel / request.shape.columns;
  const Index column = pixel % request.shape.columns;
  const Index share = pixel % bins_per_sum;
  if (request.frame_sum) bins.push_back(share);
  if (request.com) {
    bins.push_back(first.columns + column);
    bins.push_back(first.rows + row);
  }
  const double down = static_cast<double>(row) - request.middle()[0];
  const double across = static_cast<double>(column) - request.middle()[1];
  const double radius = std::sqrt(down * down + across * across);
  for (Index ring = 0; ring < std::ssize(request.annuli); ++ring) {
    const Interval& annulus = request.annuli[ring];
    if (radius >= annulus.low && radius < annulus.high)
      bins.push_back(first.annuli + ring * bins_per_sum + share);
  }
}

double total(std::span<const double> bins) { return std::accumulate(bins.begin(), bins.end(), 0.0); }

/// NaN for a frame without counts.
double mean_position(std::span<const double> profile) {
  double moment = 0;
  for (std::size_t i = 0; i < profile.size(); ++i) moment += static_cast<double>(i) * profile[i];
  const double mass = total(profile);
  return mass == 0 ? NAN : moment / mass;
}

}  // namespace

std::vector<FrameQuantity> quantities_of(const Request& request) {
  std::vector<FrameQuantity> series;
  if (request.frame_sum) series.push_back({"frame-sum", {}});
  if (request.com) series.push_back({"com", {2}});
  if (!request.annuli.empty()) series.push_back({"annular", {std::ssize(request.annuli)}});
  return series;
}

Index slab_count(const Request& request) {
  return request.wants_frame_values() ? ceil_div(request.shape.pixels(), matrix::slab_pixels) : 0;
}

Bytes packed_slab(const Request& request, Index slab) {
  const Bins bins(request);
  const Index first = slab * matrix::slab_pixels;
  const Index pixels = std::min(matrix::slab_pixels, request.shape.pixels() - first);
  matrix::Columns columns;
  columns.start.push_back(0);
  for (Index pixel = first; pixel < first + pixels; ++pixel) {
    if (request.mask[pixel] == 0) add_bins_of_pixel(request, bins, pixel, columns.bin);
    columns.start.push_back(columns.bin.size());
  }
  columns.weight.assign(columns.bin.size(), 1);
  columns.normalization.assign(pixels, 1);
  return kernel::pack_slab({pixels, {}, {std::move(columns)}}, rules_of(request));
}

FrameValues::FrameValues(const Request& request, const std::vector<ByteView>& slabs)
    : request_(&request),
      layout_(kernel::row_layout(rules_of(request))),
      engine_(rules_of(request), {{request.shape.pixels(), slabs, request.invalid}}, false) {}

void FrameValues::append(std::span<Frame> frames, std::vector<double>& values) {
  const std::size_t row_size = layout_.row_bytes / sizeof(double);
  rows_.resize(frames.size() * row_size);
  while (uses_.size() < frames.size()) uses_.push_back({std::ssize(uses_)});
  engine_.begin(std::as_writable_bytes(std::span(rows_)));
  engine_.integrate(0, frames, std::span(uses_).first(frames.size()));
  engine_.finish();

  // A failed frame's row is NaN, and so are its values.
  const RowField& signal = *std::find_if(layout_.columns.begin(), layout_.columns.end(),
                                         [](const RowField& field) { return field.name == "sum_signal"; });
  for (std::size_t i = 0; i < frames.size(); ++i)
    append_one(std::span(rows_).subspan(i * row_size + signal.offset / sizeof(double), signal.elements()),
               values);
}

void FrameValues::append_one(std::span<const double> bins, std::vector<double>& values) const {
  const Bins first(*request_);
  if (request_->frame_sum) values.push_back(total(bins.first(bins_per_sum)));
  if (request_->com) {
    values.push_back(mean_position(bins.subspan(first.rows, request_->shape.rows)));
    values.push_back(mean_position(bins.subspan(first.columns, request_->shape.columns)));
  }
  for (Index bin = first.annuli; bin < first.end; bin += bins_per_sum)
    values.push_back(total(bins.subspan(bin, bins_per_sum)));
}

}  // namespace ringfold::reduce
