#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <numbers>

#include "base/file.hpp"
#include "base/text.hpp"
#include "io/export/exports.hpp"
#include "io/results/guard.hpp"

namespace ringfold::exports {
namespace {

constexpr double degrees_per_radian = 180 / std::numbers::pi;

/// The path itself for one row; for several, "scan.xy" becomes "scan_0007.xy".
std::string path_for(const Request& request, Index row) {
  if (request.rows.size() == 1) return request.path;
  const int digits = std::max(4, static_cast<int>(std::to_string(request.result.rows() - 1).size()));
  const std::string ending = std::filesystem::path(request.path).extension();
  return fmt::format("{}_{:0{}}{}", request.path.substr(0, request.path.size() - ending.size()), row, digits,
                     ending);
}

/// Before any is written, so that a refusal leaves nothing behind.
void check_paths(const Request& request) {
  if (const auto found = file_status(request.path); found && found->is_directory)
    throw Refused("{} is a folder; give -o a name within it, which is numbered for each frame", request.path);
  for (const Index row : request.rows)
    results::check_destination({path_for(request, row), request.overwrite, {request.result.path()}});
}

/// The shortest text that reads back as the stored value.
std::string value_text(double value, PixelType stored) {
  if (std::isnan(value)) return "nan";
  if (stored == PixelType::f64) return number_text(value);
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), static_cast<float>(value)).ptr};
}

double two_theta_deg(const results::Result& result, const results::Axis& axis, double value) {
  if (axis.long_name == "2theta" && axis.units.starts_with("deg")) return value;
  if (axis.long_name == "2theta" && axis.units.starts_with("rad")) return value * degrees_per_radian;
  const double metres = axis.units == "1/nm" ? 1e-9 : axis.units == "1/angstrom" ? 1e-10 : 0;
  if (axis.long_name != "q" || metres == 0 || !(result.wavelength_m() > 0)) {
    throw Refused(
        "{} is against {}, which cannot be turned into the 2theta that Rietveld programs read; integrate "
        "with --unit 2th_deg, or add --keep-axis",
        result.path(), results::axis_label(axis));
  }
  // q = 4 pi sin(theta) / wavelength
  return 2 * std::asin(value / metres * result.wavelength_m() / (4 * std::numbers::pi)) * degrees_per_radian;
}

/// Tells the bins that hold no pixels from those that counted nothing.
class EmptyBins {
 public:
  explicit EmptyBins(const results::Result& result)
      : result_(result), witness_(result.find("sum_normalization")) {
    if (witness_ == nullptr) witness_ = result.find("I_errors");
    // A bin that holds pixels shows it sooner or later, however sparse the frames are.
    std::vector<Index> sample;
    for (Index row = 0; row < result.rows(); row += ceil_div(result.rows(), 1000)) sample.push_back(row);
    always_empty_.assign(result.columns()[0].elements(), true);
    result.for_each_row(result.columns()[0], sample, [&](Index, std::span<const double> values) {
      for (std::size_t bin = 0; bin < values.size(); ++bin) {
        if (std::isfinite(values[bin]) && !has_empty_value(values[bin])) always_empty_[bin] = false;
      }
    });
  }

  std::vector<bool> of(Index row, std::span<const double> intensity) const {
    const std::vector<double> witness =
        witness_ != nullptr ? result_.row(*witness_, row) : std::vector<double>{};
    std::vector<bool> empty(intensity.size());
    for (std::size_t bin = 0; bin < empty.size(); ++bin) {
      const bool may_be_empty = witness.empty() ? always_empty_[bin] || result_.pattern().empty != 0
                                                : witness[bin] == 0 || has_empty_value(witness[bin]);
      empty[bin] = !std::isfinite(intensity[bin]) || (has_empty_value(intensity[bin]) && may_be_empty);
    }
    return empty;
  }

 private:
  bool has_empty_value(double value) const { return value == static_cast<float>(result_.pattern().empty); }

  const results::Result& result_;
  const results::Column* witness_;
  std::vector<bool> always_empty_;
};

std::string on_one_line(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return letter < ' '; }, ' ');
  return text;
}

/// Fit2D's four lines. Readers look for "2-Theta" in the second.
std::string chi_header(const results::Result& result, Index row, bool keep_axis, Index points) {
  const std::string x_label =
      keep_axis ? results::axis_label(result.pattern().axes[0]) : "2-Theta Angle (Degrees)";
  return fmt::format("frame {} of {}\n{}\nIntensity\n{:>12}\n", row, on_one_line(result.title()),
                     on_one_line(x_label), points);
}

const results::Column* errors_for(const results::Result& result, PowderFormat format) {
  if (result.pattern().axes.size() != 1)
    throw Refused("{} is two-dimensional, and this format holds a curve; use csv, npz, zarr or hspy",
                  result.title());
  if (format != PowderFormat::xye) return nullptr;
  if (const results::Column* errors = result.find("I_errors")) return errors;
  throw Refused("{} has no errors for an .xye file; integrate with --error-model, or export as xy",
                result.title());
}

}  // namespace

Index write_powder_files(const Request& request, PowderFormat format, bool keep_axis, Notices& notices) {
  const results::Result& result = request.result;
  const results::Column* errors = errors_for(result, format);
  const results::Axis& axis = result.pattern().axes[0];
  std::vector<double> x = axis.centres;
  if (!keep_axis) {
    for (double& value : x) value = two_theta_deg(result, axis, value);
    if (x != axis.centres)
      notices.push_back(results::axis_label(axis) + " is written as 2theta in degrees; --keep-axis keeps it");
  }
  std::vector<Index> rows(request.rows.begin(), request.rows.end());
  const Index bad_rows =
      std::erase_if(rows, [&](Index row) { return result.status(row) != results::RowStatus::good; });
  if (rows.empty())
    throw Refused("the chosen frames of {} were skipped or not integrated, and hold no pattern",
                  result.path());
  check_paths(request);

  const EmptyBins empty_bins(result);
  Index most_left_out = 0;
  result.for_each_row(result.columns()[0], rows, [&](Index position, std::span<const double> intensity) {
    const Index row = rows[position];
    const std::vector<bool> empty = empty_bins.of(row, intensity);
    const std::vector<double> sigma = errors != nullptr ? result.row(*errors, row) : std::vector<double>{};
    std::string text;
    Index points = 0;
    for (std::size_t bin = 0; bin < x.size(); ++bin) {
      // GSAS-II stops reading at a point whose sigma is zero.
      if (empty[bin] || !std::isfinite(x[bin]) || (!sigma.empty() && !(sigma[bin] > 0))) continue;
      text += number_text(x[bin]) + ' ' + value_text(intensity[bin], PixelType::f32);
      text += sigma.empty() ? "\n" : ' ' + value_text(sigma[bin], PixelType::f32) + '\n';
      ++points;
    }
    if (format == PowderFormat::chi) text.insert(0, chi_header(result, row, keep_axis, points));
    replace_file(path_for(request, row), text);
    most_left_out = std::max(most_left_out, std::ssize(x) - points);
  });
  if (most_left_out > 0)
    notices.push_back(fmt::format("up to {} of {} bins are left out of a file, being empty{}", most_left_out,
                                  x.size(), errors != nullptr ? " or without an error" : ""));
  if (bad_rows > 0)
    notices.push_back(
        fmt::format("{} frames have no file, since they were skipped or not integrated", bad_rows));
  return bad_rows;
}

void write_csv_files(const Request& request) {
  const results::Result& result = request.result;
  const std::vector<results::Axis>& axes = result.pattern().axes;
  check_paths(request);
  std::vector<std::string> heads;
  heads.reserve(axes.size() + result.columns().size());
  for (const results::Axis& axis : axes) heads.push_back(results::axis_label(axis));
  for (const results::Column& column : result.columns()) heads.push_back(file_name_of(column.path));
  const std::size_t width = axes.back().centres.size();
  for (const Index row : request.rows) {
    std::vector<std::vector<double>> values;
    for (const results::Column& column : result.columns()) values.push_back(result.row(column, row));
    std::string text = join(heads, ",") + '\n';
    for (std::size_t bin = 0; bin < values[0].size(); ++bin) {
      if (axes.size() > 1) text += number_text(axes[0].centres.at(bin / width)) + ',';
      text += number_text(axes.back().centres[bin % width]);
      for (std::size_t column = 0; column < values.size(); ++column) {
        text += ',' + value_text(values[column].at(bin), result.columns()[column].type);
      }
      text += '\n';
    }
    replace_file(path_for(request, row), text);
  }
}

}  // namespace ringfold::exports
