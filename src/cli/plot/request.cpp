#include "cli/plot/request.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/plot/views.hpp"
#include "io/frames/selection.hpp"
#include "io/h5/read.hpp"

namespace ringfold::plot {
namespace {

results::Result open_output(const std::string& path, const std::string& name) {
  return {path, name, results::Result::Accept::anything};
}

/// A name that matches nothing is passed on, so that the result refuses it with those that it has.
std::vector<std::string> outputs_named(const std::string& path, const std::vector<std::string>& patterns) {
  if (patterns.empty()) return {""};
  const std::vector<std::string> outputs = open_output(path, "").outputs();
  std::vector<std::string> names;
  for (const std::string& pattern : patterns) {
    const std::size_t earlier = names.size();
    const bool is_exact = std::find(outputs.begin(), outputs.end(), pattern) != outputs.end();
    for (const std::string& piece : is_exact ? std::vector<std::string>{} : split(pattern, ',')) {
      const std::size_t before = names.size();
      std::copy_if(outputs.begin(), outputs.end(), std::back_inserter(names),
                   [&](const std::string& name) { return ::fnmatch(piece.c_str(), name.c_str(), 0) == 0; });
      if (names.size() == before) names.push_back(piece);
    }
    if (names.size() == earlier) names.push_back(pattern);
  }
  return names;
}

/// The sum or the maximum from `reduce`, where that is what the request means.
std::optional<Chart> reduced_image_chart(const Request& request, const results::Result& result) {
  if (result.has_pattern()) return std::nullopt;
  const h5::Handle file = h5::open_file(result.path());
  const h5::Handle data = h5::open(file, "/entry/data");
  const bool wants_rows =
      request.kind || !request.against.empty() || !request.frames.empty() || request.component;
  if (request.quantity.empty() && wants_rows && result.rows() > 0) return std::nullopt;
  const std::string name = request.quantity.empty() ? h5::string_attribute(data, "signal").value_or("")
                                                    : file_name_of(request.quantity);
  const h5::Handle image = h5::try_open(data, name);
  if (!h5::is_dataset(image)) {
    throw Refused("{} has no quantity named {}; it has {}", result.path(), in_quotes(name),
                  join(h5::children(data), ", "));
  }
  const std::vector<Index> shape = h5::shape_of(image);
  if (result.find(name) != nullptr || shape.size() != 2 || shape[0] * shape[1] == 0) return std::nullopt;
  Chart chart = frame_chart({{shape[0], shape[1]}, h5::read_numbers(image)}, {}, nullptr);
  chart.title = result.title();
  std::get<HeatMap>(chart.content).value_label = name;
  return chart;
}

Kind default_kind(const View& view) {
  const Request& request = view.request;
  if (!request.fit.empty()) return Kind::fit;
  const bool is_overlaid = !view.name.empty();
  if (!view.has_bins()) {
    if (view.rows.size() == 1 && view.sectors().size() > 1) return Kind::pattern;
    return view.result.scan().shape.size() > 1 && request.against.empty() && !is_overlaid ? Kind::map
                                                                                          : Kind::trend;
  }
  if (view.result.pattern().axes.size() > 1 && !request.sector) return Kind::cake;
  return view.rows.size() == 1 || is_overlaid ? Kind::pattern : Kind::waterfall;
}

void expect_options_apply(const Request& request, Kind kind, bool is_overlaid) {
  const std::string_view name = kind_names.at(static_cast<std::size_t>(kind));
  if (is_overlaid && kind != Kind::pattern && kind != Kind::trend)
    throw Refused("a {} shows one output; only --kind pattern and trend draw several over each other", name);
  if (!request.against.empty() && (kind == Kind::cake || kind == Kind::map))
    throw Refused("a {} has no axis for --against; use --kind trend or waterfall", name);
  if (request.log_x && kind == Kind::map) throw Refused("a map has no axis for --log-x; leave it out");
  if (!request.fit.empty() && kind != Kind::fit)
    throw Refused("--fit draws a fit and not a {}; leave out --kind", name);
}

Chart chart_of(const View& view, Kind kind, Notices& notices) {
  switch (kind) {
    case Kind::pattern:
      return pattern_chart(view);
    case Kind::waterfall:
      return waterfall_chart(view, notices);
    case Kind::cake:
      return cake_chart(view);
    case Kind::map:
      return map_chart(view);
    case Kind::trend:
      return trend_chart(view, notices);
    default:
      return fit_chart(view, notices);
  }
}

void overlay(Chart& chart, Chart more, const View& view) {
  if (more.x_label != chart.x_label) {
    throw Refused("{} is against {} and cannot be drawn over lines against {}", view.result.title(),
                  more.x_label, chart.x_label);
  }
  for (Line& line : std::get<Lines>(more.content).lines)
    std::get<Lines>(chart.content).lines.push_back(std::move(line));
}

}  // namespace

Chart result_chart(const Request& request, Notices& notices) {
  std::vector<View> views;
  for (const std::string& path : request.inputs) {
    for (const std::string& name : outputs_named(path, request.names))
      views.push_back({request, open_output(path, name)});
  }
  const bool is_overlaid = views.size() > 1;
  for (View& view : views) {
    const results::Result& result = view.result;
    if (std::optional<Chart> image = reduced_image_chart(request, result)) {
      if (is_overlaid)
        throw Refused("the image in {} cannot be drawn over others; plot it alone", result.path());
      return std::move(*image);
    }
    view.rows = io::Selection(request.frames, result.rows()).list();
    if (!request.ignore_checksums) result.expect_sound(view.rows);
    if (!is_overlaid) continue;
    const std::string& output = result.pattern().name;
    view.name = request.inputs.size() > 1 ? result.path() + (output.empty() ? "" : ": " + output)
                : output.empty()          ? "data"
                                          : output;
  }
  const Kind kind = request.kind ? *request.kind : default_kind(views.at(0));
  expect_options_apply(request, kind, is_overlaid);
  Chart chart = chart_of(views.at(0), kind, notices);
  for (std::size_t index = 1; index < views.size(); ++index)
    overlay(chart, chart_of(views[index], kind, notices), views[index]);
  if (is_overlaid) {
    chart.title.replace(0, views[0].result.title().size(),
                        request.inputs.size() > 1 ? "" : file_name_of(request.inputs[0]));
    if (chart.title.starts_with(", ")) chart.title.erase(0, 2);
  }
  for (const View& view : views) {
    if (!view.result.is_finished())
      notices.push_back(view.result.title() + " is not finished; these are its rows so far");
  }
  chart.log_x = request.log_x;
  return chart;
}

}  // namespace ringfold::plot
