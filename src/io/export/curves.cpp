// A pattern as two or three columns of text, for Rietveld and small-angle programs.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/text.hpp"
#include "io/export/text_files.hpp"
#include "io/results/empty_bins.hpp"

namespace ringfold::exports {
namespace {

constexpr double degrees_per_radian = 180 / std::numbers::pi;

/// 2theta in degrees, or else q in 1/angstrom. q = 4 pi sin(theta) / wavelength.
std::vector<double> converted_axis(const results::Result& result, bool to_two_theta) {
  const results::Axis& axis = result.pattern().axes.back();
  const bool is_angle =
      axis.long_name == "2theta" && (axis.units.starts_with("deg") || axis.units.starts_with("rad"));
  const bool is_q = axis.long_name == "q" && (axis.units == "1/nm" || axis.units == "1/angstrom");
  const double wavelength_m = result.wavelength_m();
  if ((!is_angle && !is_q) || (is_angle != to_two_theta && !(wavelength_m > 0))) {
    throw Refused(
        "{}{} is against {}, which cannot be turned into the {}", result.path(),
        is_angle || is_q ? " states no single wavelength and" : "", results::axis_label(axis),
        to_two_theta ? "2theta that Rietveld programs read; integrate with --unit 2th_deg, or add --keep-axis"
                     : "q that SasView reads; integrate with --unit q_A^-1");
  }
  const bool is_nm = axis.units == "1/nm";
  std::vector<double> values = axis.centres;
  for (double& value : values) {
    if (is_angle && axis.units.starts_with("rad")) value *= degrees_per_radian;
    if (is_angle && !to_two_theta) {
      value = 4 * std::numbers::pi * std::sin(value / degrees_per_radian / 2) / (wavelength_m * 1e10);
    } else if (is_q && to_two_theta) {
      value = 2 * std::asin(value / (is_nm ? 1e-9 : 1e-10) * wavelength_m / (4 * std::numbers::pi)) *
              degrees_per_radian;
    } else if (is_nm) {
      value /= 10;
    }
  }
  return values;
}

std::vector<double> written_axis(const Export& job, Format format, Notices& notices) {
  const results::Axis& axis = job.result.pattern().axes.back();
  const bool to_two_theta = format != Format::sasview;
  if (job.request.keep_axis && !to_two_theta)
    throw Refused(
        "SasView takes the first column for q in 1/angstrom, whatever it holds; leave out --keep-axis");
  if (job.request.keep_axis) return axis.centres;
  std::vector<double> values = converted_axis(job.result, to_two_theta);
  if (values != axis.centres) {
    notices.push_back(results::axis_label(axis) + " is written as " +
                      (to_two_theta ? "2theta in degrees; --keep-axis keeps it" : "q in 1/angstrom"));
  }
  return values;
}

std::string on_one_line(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char letter) { return letter < ' '; }, ' ');
  return text;
}

std::string header(const Export& job, Format format, const std::string& which, Index points) {
  const results::Result& result = job.result;
  std::string title = on_one_line(which + " of " + result.title());
  const std::string kept =
      job.request.keep_axis ? on_one_line(results::axis_label(result.pattern().axes.back())) : "";
  switch (format) {
    case Format::chi:  // Fit2D's four lines. Readers look for "2-Theta" in the second.
      return fmt::format("{}\n{}\nIntensity\n{:>12}\n", title,
                         kept.empty() ? "2-Theta Angle (Degrees)" : kept, points);
    case Format::fullprof:
      // CrysFML's Read_Pattern_XYSigma takes the first line as a title. Old versions then skip five lines,
      // and new ones all that begin with "!". They search every line for a key that begins with "#".
      std::replace(title.begin(), title.end(), '#', ' ');
      return fmt::format(
          "{}\n! Written by ringfold\n! For Ins = 10\n! Wavelength {:.8g} A\n!\n! {}, intensity, sigma\n",
          title, result.wavelength_m() * 1e10, kept.empty() ? "2theta (degrees)" : kept);
    case Format::sasview:  // The reader in sasdata passes over lines that are not numbers.
      return fmt::format("# {}\n# q (1/A), intensity{}\n", title,
                         result.find("I_errors") != nullptr ? ", sigma" : "");
    default:
      return {};
  }
}

const results::Column* errors_for(const results::Result& result, Format format) {
  if (format == Format::xy || format == Format::chi) return nullptr;
  const results::Column* errors = result.find("I_errors");
  if (errors != nullptr || format == Format::sasview) return errors;
  throw Refused("{} has no errors for {}; integrate with --error-model, or export as xy", result.title(),
                format == Format::xye ? "an .xye file" : "FullProf");
}

/// 0 for a pattern.
Index sectors_of(const results::Result& result) {
  const std::vector<results::Axis>& axes = result.pattern().axes;
  if (axes.size() == 1) return 0;
  if (results::axis_name(axes[0]) == "azimuth") return std::ssize(axes[0].centres);
  throw Refused("{} is a map against {}, and this format holds a curve; use csv, npz, zarr or hspy",
                result.title(), results::axis_label(axes[0]));
}

/// Writes curves, and remembers what the user should hear about them.
struct CurveWriter {
  const Export& job;
  Format format;
  std::vector<double> x;
  Index most_left_out = 0;
  Index empty_sectors = 0;
  double least_sigma = INFINITY;

  /// The bins from `first` on. `sigma` may be empty.
  std::string lines(std::size_t first, const std::vector<bool>& empty, std::span<const double> intensity,
                    std::span<const double> sigma) {
    std::string text;
    for (std::size_t bin = first; bin < first + x.size(); ++bin) {
      // GSAS-II stops reading at a point whose sigma is zero.
      if (empty[bin] || !std::isfinite(x[bin - first]) || (!sigma.empty() && !(sigma[bin] > 0))) continue;
      text += number_text(x[bin - first]) + ' ' + value_text(intensity[bin], PixelType::f32);
      text += sigma.empty() ? "\n" : ' ' + value_text(sigma[bin], PixelType::f32) + '\n';
      if (!sigma.empty()) least_sigma = std::min(least_sigma, sigma[bin]);
    }
    return text;
  }

  void write_row(TextFiles& files, Index row, const std::vector<bool>& empty,
                 std::span<const double> intensity, std::span<const double> sigma) {
    const bool is_cake = job.result.pattern().axes.size() > 1;
    for (Index sector = 0; sector < std::ssize(intensity) / std::ssize(x); ++sector) {
      const std::string text = lines(sector * x.size(), empty, intensity, sigma);
      const Index points = std::count(text.begin(), text.end(), '\n');
      if (is_cake && points == 0) {
        ++empty_sectors;
        continue;
      }
      const std::string which =
          is_cake ? fmt::format("frame {}, sector {}", row, sector) : fmt::format("frame {}", row);
      files.write(row, sector, header(job, format, which, points) + text);
      most_left_out = std::max(most_left_out, std::ssize(x) - points);
    }
  }

  void report(bool has_errors, Notices& notices) const {
    if (most_left_out > 0) {
      notices.push_back(fmt::format("up to {} of {} bins are left out of a file, being empty{}",
                                    most_left_out, x.size(), has_errors ? " or without an error" : ""));
    }
    if (empty_sectors > 0)
      notices.push_back(
          fmt::format("{} sectors have no file, since all their bins are empty", empty_sectors));
    if (format == Format::fullprof && least_sigma * least_sigma < std::numeric_limits<float>::epsilon()) {
      notices.push_back(
          fmt::format("the least error is {:.2g}, and FullProf's reader replaces any below 0.00035 by 1; "
                      "integrate with a smaller --normalization-factor to scale the intensities up",
                      least_sigma));
    }
    if (format == Format::sasview && std::ssize(x) - most_left_out < 5)
      notices.emplace_back("a file has fewer than the five points that SasView needs");
  }
};

}  // namespace

void write_curves(const Export& job, Summary& summary, Notices& notices) {
  const results::Result& result = job.result;
  const Index sectors = sectors_of(result);
  const results::Column* errors = errors_for(result, summary.format);
  CurveWriter writer{job, summary.format, written_axis(job, summary.format, notices)};
  std::vector<Index> rows = job.rows;
  summary.left_out =
      std::erase_if(rows, [&](Index row) { return result.status(row) != results::RowStatus::good; });
  if (rows.empty())
    throw Refused("the chosen frames of {} were skipped or not integrated, and hold no pattern",
                  result.path());
  TextFiles files(job, rows, sectors);

  const results::EmptyBins empty_bins(result);
  result.for_each_row(result.columns()[0], rows, [&](Index position, std::span<const double> intensity) {
    const Index row = rows[position];
    writer.write_row(files, row, empty_bins.of(row, intensity), intensity,
                     errors != nullptr ? result.row(*errors, row) : std::vector<double>{});
  });
  summary.table = files.finish();
  writer.report(errors != nullptr, notices);
  if (summary.left_out > 0)
    notices.push_back(
        fmt::format("{} frames have no file, since they were skipped or not integrated", summary.left_out));
}

}  // namespace ringfold::exports
