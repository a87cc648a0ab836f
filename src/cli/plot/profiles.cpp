// Charts of what a row holds along an axis: patterns, waterfalls and cakes.
#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/plot/canvas.hpp"
#include "cli/plot/views.hpp"
#include "io/results/empty_bins.hpp"

namespace ringfold::plot {
namespace {

/// Hands over evenly spaced values of each row, with NaN in the bins that hold no pixels.
class Profile {
 public:
  /// Along the radial axis, or for a quantity along the azimuth.
  Profile(const View& view, Index sector) : view_(view) {
    const Range values = view.values();
    const std::vector<results::Axis>& axes = view.result.pattern().axes;
    if (view.has_bins()) {
      axis_ = axes.back();
      axis_.centres.assign(axes.back().centres.begin() + values.begin,
                           axes.back().centres.begin() + values.end);
    } else {
      axis_ = axes[0];
      stride_ = view.width();
    }
    first_ = sector * view.width() + values.begin;
    if (view.has_bins()) find_empty_bins();
  }

  const results::Axis& axis() const { return axis_; }
  Index size() const { return std::ssize(axis_.centres); }

  /// `more_sectors` counts from the profile's own.
  std::span<const double> of(std::span<const double> row, Index more_sectors = 0) {
    values_.resize(size());
    for (Index index = 0; index < size(); ++index) {
      const Index element = first_ + more_sectors * view_.width() + index * stride_;
      values_[index] =
          !empty_.empty() && empty_[element] && row[element] == empty_value_ ? NAN : row[element];
    }
    return values_;
  }

  Ruler ruler() const {
    const Index pixels = heat_map_pixels(0).columns;
    if (!view_.request.log_x) return placed_ruler(axis_.centres, pixels);
    if (*std::max_element(axis_.centres.begin(), axis_.centres.end()) > 0)
      return log_ruler(axis_.centres, pixels);
    throw Refused("{} is never positive; leave out --log-x", results::axis_label(axis_));
  }

 private:
  /// The first good row stands for all. If it seems to have no pixels at all, it is only dark.
  void find_empty_bins() {
    const results::Result& result = view_.result;
    const auto good = std::find_if(view_.rows.begin(), view_.rows.end(),
                                   [&](Index row) { return result.status(row) == results::RowStatus::good; });
    if (good == view_.rows.end()) return;
    empty_ = results::EmptyBins(result).of(*good, result.row(result.columns()[0], *good));
    empty_value_ = static_cast<float>(result.pattern().empty);
    if (std::find(empty_.begin(), empty_.end(), false) == empty_.end()) empty_.clear();
    if (result.rows_move()) empty_.assign(result.columns()[0].elements(), true);
  }

  const View& view_;
  results::Axis axis_;
  Index first_ = 0;
  Index stride_ = 1;
  std::vector<bool> empty_;
  double empty_value_ = 0;
  std::vector<double> values_;
};

Profile curve_of(const View& view, const char* kind) {
  const Range sectors = view.sectors();
  if (view.has_bins() && view.result.pattern().axes.size() > 1 && !view.request.sector) {
    throw Refused(
        "cannot draw a {} of {}, whose frames are two-dimensional; use --kind cake, or pick a --sector", kind,
        view.result.title());
  }
  if (!view.has_bins() && sectors.size() == 1)
    throw Refused("cannot draw a {} of {}, which has no axis within a frame; use --kind trend or map", kind,
                  view.result.name_of(view.column()));
  return {view, sectors.begin};
}

std::string frames_text(const results::Result& result, std::span<const Index> rows) {
  if (rows.size() == 1) return fmt::format("frame {}", rows[0]);
  const auto is_good = [&](Index row) { return result.status(row) == results::RowStatus::good; };
  return "mean of " + counted(std::ranges::count_if(rows, is_good), "frame");
}

std::string profile_title(const View& view) {
  const bool has_components = !view.has_bins() && view.width() > 1;
  return view.result.title() + view.sector_text() +
         (has_components ? fmt::format(", peak {}", view.values().begin) : "");
}

Line mean_line(const View& view, Profile& profile, std::span<const Index> rows) {
  auto means_of = [&](const results::Column& column, bool squared) {
    Means means(profile.size());
    view.result.for_each_row(column, rows, [&](Index, std::span<const double> row) {
      const std::span<const double> values = profile.of(row);
      for (Index bin = 0; bin < profile.size(); ++bin)
        means.add(bin, squared ? values[bin] * values[bin] : values[bin]);
    });
    return means;
  };
  Line line{frames_text(view.result, rows),
            profile.axis().centres,
            {},
            {},
            view.has_bins() ? Line::Style::solid : Line::Style::marked};
  const Means means = means_of(view.column(), false);
  for (Index bin = 0; bin < profile.size(); ++bin) line.y.push_back(means[bin]);
  if (const results::Column* errors = view.errors()) {
    const Means variances = means_of(*errors, true);
    for (Index bin = 0; bin < profile.size(); ++bin)
      line.errors.push_back(std::sqrt(variances[bin] / variances.count(bin)));
  }
  return line;
}

/// Whether a counter rises, or falls, apart from noise of a twentieth of its range.
bool goes_one_way(std::span<const double> values) {
  double highest = -INFINITY;
  double lowest = INFINITY;
  double most_fall = 0;
  double most_rise = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    highest = std::max(highest, value);
    lowest = std::min(lowest, value);
    most_fall = std::max(most_fall, highest - value);
    most_rise = std::max(most_rise, value - lowest);
  }
  return std::min(most_fall, most_rise) < (highest - lowest) / 20;
}

Ruler ruler_of_rows(const View& view, const results::Axis& counter, Notices& notices) {
  const Index pixels = heat_map_pixels(0).rows;
  if (counter.name == "frame") {
    if (view.rows.size() > 1 && !results::even_step(counter)) return labelled_ruler(counter.centres, pixels);
    return numbered_ruler(view.rows.front(), view.rows.back(), std::ssize(view.rows), pixels);
  }
  if (goes_one_way(counter.centres)) return placed_ruler(counter.centres, pixels);
  // Sorted by temperature, the frames of a heating and of a cooling would be averaged together.
  notices.push_back(counter.long_name +
                    " does not move one way, so the frames stay in their order and are labelled with it; "
                    "--frames picks one branch");
  return labelled_ruler(counter.centres, pixels);
}

}  // namespace

Chart pattern_chart(const View& view) {
  constexpr std::size_t most_lines = 7;
  Profile profile = curve_of(view, "pattern");
  const results::Axis counter = view.counter();
  const bool is_overlaid = !view.name.empty();
  const std::size_t rows_a_line = view.rows.size() > most_lines || is_overlaid ? view.rows.size() : 1;
  Lines lines;
  for (std::size_t first = 0; first < view.rows.size(); first += rows_a_line) {
    Line& line =
        lines.lines.emplace_back(mean_line(view, profile, std::span(view.rows).subspan(first, rows_a_line)));
    if (rows_a_line == 1 && counter.name != "frame")
      line.name = fmt::format("{} = {:.5g}{}{}", counter.long_name, counter.centres[first],
                              counter.units.empty() ? "" : " ", counter.units);
  }
  std::string title = profile_title(view);
  std::string& name = lines.lines[0].name;
  if (view.request.inputs.size() > 1) {
    name = view.name + ", " + name;
  } else if (is_overlaid) {
    title += ", " + std::exchange(name, view.name);  // The outputs of one file share their frames.
  }
  return {title, results::axis_label(profile.axis()), view.value_label(), std::move(lines)};
}

Chart waterfall_chart(const View& view, Notices& notices) {
  Profile profile = curve_of(view, "waterfall");
  const results::Axis counter = view.counter();
  Canvas canvas(profile.ruler(), ruler_of_rows(view, counter, notices));
  view.result.for_each_row(view.column(), view.rows, [&](Index position, std::span<const double> row) {
    canvas.add(position, 0, profile.of(row));
  });
  return {profile_title(view), results::axis_label(profile.axis()), results::axis_label(counter),
          view.coloured(canvas.heat_map(view.value_label()))};
}

Chart cake_chart(const View& view) {
  if (!view.has_bins() || view.request.sector)
    throw Refused("a cake shows all bins of all sectors; leave out --kind");
  if (view.result.pattern().axes.size() == 1) {
    throw Refused("cannot draw a cake of {}, whose frames are one-dimensional; integrate with --npt-azim",
                  view.result.title());
  }
  const results::Axis& azimuth = view.result.pattern().axes[0];
  Profile profile(view, 0);
  Canvas canvas(profile.ruler(), placed_ruler(azimuth.centres, heat_map_pixels(0).rows));
  view.result.for_each_row(view.column(), view.rows, [&](Index, std::span<const double> cake) {
    for (Index sector = 0; sector < std::ssize(azimuth.centres); ++sector)
      canvas.add(sector, 0, profile.of(cake, sector));
  });
  return {fmt::format("{}, {}", view.result.title(), frames_text(view.result, view.rows)),
          results::axis_label(profile.axis()), results::axis_label(azimuth),
          canvas.heat_map(view.value_label())};
}

}  // namespace ringfold::plot
