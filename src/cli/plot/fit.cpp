// One stored fit, drawn again from its parameters.
#include <algorithm>
#include <array>
#include <cmath>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/plot/views.hpp"
#include "compute/steps/peak.hpp"
#include "io/results/empty_bins.hpp"

namespace ringfold::plot {
namespace {

/// "peaks/NAME". The name may be left out where there is one fit.
std::string group_of_fit(const View& view) {
  std::vector<std::string> names;
  for (const results::Column& column : view.result.quantities()) {
    const std::string name = view.result.name_of(column);
    if (name.starts_with("peaks/") && name.ends_with("/center"))
      names.push_back(file_name_of(directory_of(name)));
  }
  const std::string& wanted = view.request.fit;
  if (names.empty())
    throw Refused("{} holds no fit; make one with `ringfold analyze --fit`", view.result.title());
  if (wanted.empty() && names.size() == 1) return "peaks/" + names[0];
  if (std::find(names.begin(), names.end(), wanted) != names.end()) return "peaks/" + wanted;
  throw Refused("{} has the fits {}; name one of them with --fit", view.result.title(), join(names, ", "));
}

struct StoredFit {
  Interval window;
  double background = 0;
  double slope = 0;
  double status = 0;
  std::vector<steps::Peak> peaks;  ///< NaN for one that was not found.

  double line_at(double x) const { return background + slope * (x - (window.low + window.high) / 2); }
  double model_at(double x) const {
    double sum = line_at(x);
    for (const steps::Peak& peak : peaks) sum += std::isnan(peak.center) ? 0 : steps::pseudo_voigt(x, peak);
    return sum;
  }
};

StoredFit read_fit(const View& view, const std::string& group) {
  const results::Result& result = view.result;
  auto values_of = [&](const char* name) {
    const results::Column& column = result.expect(group + "/" + name);
    const std::vector<double> row = result.row(column, view.rows[0]);
    const Index width = column.elements() / (result.has_sectors(column) ? column.shape[0] : 1);
    const auto first = row.begin() + (result.has_sectors(column) ? view.sectors().begin * width : 0);
    return std::vector<double>(first, first + width);
  };
  const std::vector<double> range = result.numbers(group + "/range");
  StoredFit fit{{range.at(0), range.at(1)},
                values_of("background")[0],
                values_of("slope")[0],
                values_of("status")[0],
                {}};
  const std::array parameters{values_of("center"), values_of("fwhm"), values_of("area"),
                              values_of("fraction")};
  for (std::size_t peak = 0; peak < parameters[0].size(); ++peak) {
    fit.peaks.push_back({.center = parameters[0][peak],
                         .fwhm = parameters[1].at(peak),
                         .area = parameters[2].at(peak),
                         .fraction = parameters[3].at(peak)});
  }
  return fit;
}

/// What was fitted: the bins in the window that hold pixels, less the baseline.
Line fitted_data(const View& view, Interval window) {
  const results::Result& result = view.result;
  const Index row = view.rows[0];
  auto stored = [&](const char* name) {
    const results::Column* column = result.find(name);
    return column != nullptr ? result.row(*column, row) : std::vector<double>{};
  };
  const std::vector<double> intensity = stored("I");
  const std::vector<double> errors = stored("I_errors");
  const std::vector<double> baseline = stored("baseline");
  const std::vector<bool> empty = results::EmptyBins(result).of(row, intensity);
  const std::vector<double>& centres = result.pattern().axes.back().centres;
  Line data{baseline.empty() ? "data" : "data less baseline", {}, {}, {}, Line::Style::points};
  for (std::size_t bin = 0; bin < centres.size(); ++bin) {
    const std::size_t element = view.sectors().begin * centres.size() + bin;
    if (centres[bin] < window.low || centres[bin] > window.high || empty[element]) continue;
    data.x.push_back(centres[bin]);
    data.y.push_back(intensity[element] - (baseline.empty() ? 0 : baseline.at(element)));
    if (!errors.empty()) data.errors.push_back(errors.at(element));
  }
  return data;
}

template <class Function>
Line sampled(const std::string& name, Interval window, Line::Style style, Function function) {
  constexpr int steps = 600;
  Line line{name, {}, {}, {}, style};
  for (int step = 0; step <= steps; ++step) {
    line.x.push_back(window.low + (window.high - window.low) * step / steps);
    line.y.push_back(function(line.x.back()));
  }
  return line;
}

Line residual_of(const Line& data, const StoredFit& fit) {
  Line residual{data.errors.empty() ? "residual" : "residual / σ", data.x, {}, {}, Line::Style::marked};
  for (std::size_t point = 0; point < data.x.size(); ++point)
    residual.y.push_back((data.y[point] - fit.model_at(data.x[point])) /
                         (data.errors.empty() ? 1 : data.errors[point]));
  return residual;
}

}  // namespace

Chart fit_chart(const View& view, Notices& notices) {
  const std::string group = group_of_fit(view);
  if (!view.request.quantity.empty())
    throw Refused("a fit is drawn over the intensity; leave out --quantity");
  if (view.rows.size() > 1)
    throw Refused("a picture shows the fit of one frame; pick it with --frames, from 0 to {}",
                  view.result.rows() - 1);
  if (view.sectors().size() > 1)
    throw Refused("a picture shows the fit of one sector; pick it with --sector, from 0 to {}",
                  view.sectors().end - 1);
  const StoredFit fit = read_fit(view, group);
  Chart chart{fmt::format("{}, frame {}{}, fit {}", view.result.title(), view.rows[0], view.sector_text(),
                          file_name_of(group)),
              results::axis_label(view.result.pattern().axes.back()), view.value_label(),
              Lines{{fitted_data(view, fit.window)}}};
  Lines& lines = std::get<Lines>(chart.content);
  if (fit.status != 0) chart.title += fmt::format(" (status {:g})", fit.status);
  if (std::isnan(fit.background) || lines.lines[0].x.empty()) {
    notices.push_back(
        fmt::format("this fit failed with status {:g}, so only its data are drawn", fit.status));
    return chart;
  }
  lines.residual = residual_of(lines.lines[0], fit);
  lines.lines.push_back(
      sampled("fit", fit.window, Line::Style::solid, [&](double x) { return fit.model_at(x); }));
  lines.lines.push_back(
      sampled("background", fit.window, Line::Style::dashed, [&](double x) { return fit.line_at(x); }));
  for (std::size_t index = 0; index < fit.peaks.size() && fit.peaks.size() > 1; ++index) {
    lines.lines.push_back(
        sampled(fmt::format("peak {}", index), fit.window, Line::Style::dashed,
                [&](double x) { return fit.line_at(x) + steps::pseudo_voigt(x, fit.peaks[index]); }));
  }
  return chart;
}

}  // namespace ringfold::plot
