// What a request means for one output.
#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/plot/views.hpp"

namespace ringfold::plot {

const results::Column& View::column() const {
  if (!request.quantity.empty()) return result.expect(request.quantity);
  return result.has_pattern() ? result.columns()[0] : result.quantities().at(0);
}

const results::Column* View::errors() const { return result.find(column().path + "_errors"); }

bool View::has_bins() const {
  return result.has_pattern() && directory_of(column().path) == directory_of(result.columns()[0].path);
}

std::string View::value_label() const {
  const std::string name = result.name_of(column());
  return results::label_of(name == "I" ? "intensity" : name, result.units_of(column()));
}

Range View::sectors() const {
  const bool has_sectors = result.has_sectors(column());
  if (!request.sector) return {0, has_sectors ? column().shape[0] : 1};
  if (!has_sectors)
    throw Refused("{} of {} has no sectors; leave out --sector", result.name_of(column()), result.title());
  if (*request.sector < 0 || *request.sector >= column().shape[0])
    throw Refused("--sector is {}, but {} has the sectors 0 to {}", *request.sector, result.title(),
                  column().shape[0] - 1);
  return {*request.sector, *request.sector + 1};
}

Index View::width() const {
  return column().elements() / (result.has_sectors(column()) ? column().shape[0] : 1);
}

Range View::values() const {
  if (request.component) {
    if (has_bins())
      throw Refused("--component picks one of a --quantity's peaks; for bins, use --radial-range");
    if (*request.component < 0 || *request.component >= width())
      throw Refused("--component is {}, but {} has the components 0 to {}", *request.component,
                    result.name_of(column()), width() - 1);
    return {*request.component, *request.component + 1};
  }
  if (!request.radial_range) return {0, width()};
  if (!has_bins())
    throw Refused("{} has no radial axis; leave out --radial-range, or use --limits",
                  result.name_of(column()));
  const results::Axis& axis = result.pattern().axes.back();
  const std::vector<double>& centres = axis.centres;
  const Interval window = *request.radial_range;
  auto is_inside = [&](double centre) { return centre >= window.low && centre <= window.high; };
  const auto first = std::find_if(centres.begin(), centres.end(), is_inside);
  if (first == centres.end()) {
    throw Refused("{} has no bin between {:g} and {:g}: {} runs from {:g} to {:g}", result.path(), window.low,
                  window.high, results::axis_label(axis), centres.front(), centres.back());
  }
  return {first - centres.begin(), std::find_if_not(first, centres.end(), is_inside) - centres.begin()};
}

results::Axis View::counter() const {
  if (request.against.empty()) return results::frame_axis(rows);
  const std::vector<results::Series> counters = result.counters();
  std::vector<std::string> names;
  names.reserve(counters.size());
  for (const results::Series& series : counters) names.push_back(series.name);
  // The name may be given as it was to --copy.
  auto found = std::find(names.begin(), names.end(), request.against);
  if (found == names.end())
    found =
        std::find(names.begin(), names.end(), request.against.substr(request.against.find_last_of(":/") + 1));
  if (found == names.end() && request.against == "frame") return results::frame_axis(rows);
  if (found == names.end()) {
    throw Refused("{} has no counter named {}; {}", result.path(), in_quotes(request.against),
                  names.empty() ? "integrate with --copy to keep one" : "it has " + join(names, ", "));
  }
  const results::Series& series = counters[found - names.begin()];
  results::Axis axis{"counter", series.name, series.units, {}, {}};
  for (const Index row : rows) axis.centres.push_back(series.values[row]);
  return axis;
}

std::string View::sector_text() const {
  if (!request.sector) return {};
  const Index sector = sectors().begin;
  const results::Axis& axis = result.pattern().axes[0];
  return fmt::format(", sector {} at {:.4g} {}", sector, axis.centres[sector], axis.units);
}

HeatMap View::coloured(HeatMap map) const {
  const std::string name = result.name_of(column());
  if (name.starts_with("peaks/") || name.starts_with("strain/")) map.outliers = 0.005;
  map.diverging = name.starts_with("strain/") &&
                  (name.ends_with("/exx") || name.ends_with("/eyy") || name.ends_with("/exy"));
  return map;
}

}  // namespace ringfold::plot
