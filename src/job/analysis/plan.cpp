#include "job/analysis/plan.hpp"

#include <algorithm>
#include <cstring>

#include "base/checksum.hpp"
#include "base/text.hpp"
#include "job/analysis/mean.hpp"

namespace ringfold::analysis {
namespace {

constexpr const char* unknown_correlation =
    "the errors are uncorrected and may be too small, since this result does not hold the correlation of its "
    "bins. No result does whose energy or geometry changes; integrate any other again to get it";
constexpr const char* no_errors =
    "the fits take their errors from the residual, so these are uncorrected, and too small where pixels were "
    "split. True errors need patterns with errors (integrate --error-model poisson; a slice has none)";

steps::Settings settings_of(const Analysis& analysis) {
  if (!std::isfinite(analysis.subtract_scale)) throw Refused("--subtract-scale must be a finite number");
  if (analysis.subtract_scale != 1 && analysis.subtract.empty())
    throw Refused("--subtract-scale has no effect without --subtract; give both");
  steps::Settings settings;
  settings.blank_scale = analysis.subtract_scale;
  if (!analysis.baseline.empty()) settings.baseline = steps::parse_baseline(analysis.baseline);
  for (const std::string& text : analysis.windows) settings.windows.push_back(steps::parse_window(text));
  for (const std::string& text : analysis.fits) settings.fits.push_back(steps::parse_fit(text));
  for (const std::string& text : analysis.strains) settings.strains.push_back(steps::parse_strain(text));
  steps::check_names(settings);
  return settings;
}

NamedTexts identity_of_steps(const steps::Settings& settings, const steps::MeanRow& blank) {
  NamedTexts identity;
  if (!blank.intensity.empty()) {
    const std::uint64_t variances = checksum(std::as_bytes(std::span(blank.variance)));
    identity = {{"subtract", hash_text(checksum(std::as_bytes(std::span(blank.intensity)), variances))},
                {"subtract_scale", number_text(settings.blank_scale)}};
  }
  if (settings.baseline) identity.emplace_back("baseline", text_of(*settings.baseline));
  for (const auto& window : settings.windows) identity.emplace_back("window", text_of(window));
  for (const auto& fit : settings.fits) identity.emplace_back("fit", text_of(fit));
  for (const auto& strain : settings.strains) identity.emplace_back("strain", text_of(strain));
  return identity;
}

bool has_errors(const RowLayout& layout, Index output) {
  return std::any_of(layout.columns.begin(), layout.columns.end(), [&](const RowField& field) {
    return field.output == output && field.name == "I_errors";
  });
}

steps::Pattern pattern_for_steps(const results::Description& description, Index output) {
  steps::Pattern pattern;
  pattern.output = output;
  for (const results::Axis& axis : description.patterns[output].axes)
    pattern.axes.push_back({axis.long_name, axis.units, axis.centres});
  pattern.empty = static_cast<float>(description.patterns[output].empty);
  pattern.wavelength_angstrom = description.wavelength_m * 1e10;
  return pattern;
}

std::string bins_text(const std::vector<results::Axis>& axes) {
  std::vector<std::string> texts;
  texts.reserve(axes.size());
  for (const results::Axis& axis : axes) {
    texts.push_back(fmt::format("{} bins of {} from {:.8g} to {:.8g}", axis.centres.size(), axis_label(axis),
                                axis.centres.front(), axis.centres.back()));
  }
  return join(texts, ", by ");
}

bool same_bins(const results::Axis& one, const results::Axis& other) {
  const double slack =
      1e-4 * std::abs(one.centres.back() - one.centres.front()) / static_cast<double>(one.centres.size());
  return one.long_name == other.long_name && one.units == other.units &&
         std::equal(one.centres.begin(), one.centres.end(), other.centres.begin(), other.centres.end(),
                    [slack](double a, double b) { return std::abs(a - b) <= slack; });
}

void describe_steps(const steps::Settings& settings, const steps::RowSteps& steps,
                    results::Pattern& pattern) {
  for (const steps::FieldLabel& label : steps.labels()) {
    const std::string path = results::path_of_field(label.name);
    pattern.attributes.push_back({path, "long_name", label.long_name});
    if (!label.units.empty()) pattern.attributes.push_back({path, "units", label.units});
  }
  const auto add_range = [&](const char* group, const steps::RangeSetting& setting) {
    pattern.constants.push_back({fmt::format("{}/{}/range", group, setting.name),
                                 {2},
                                 {setting.range.low, setting.range.high},
                                 pattern.axes.back().units});
  };
  for (const auto& window : settings.windows) add_range("windows", window);
  for (const auto& fit : settings.fits) {
    add_range("peaks", fit);
    pattern.attributes.push_back({"peaks/" + fit.name + "/status", "meaning", steps::fit_status_meaning});
  }
  for (const auto& strain : settings.strains)
    pattern.constants.push_back({"strain/" + strain.fit + "/d0", {}, {strain.d0_angstrom}, "angstrom"});
}

void add_once(Notices& notices, const std::string& text) {
  if (std::find(notices.begin(), notices.end(), text) == notices.end()) notices.push_back(text);
}

}  // namespace

Steps::Steps(const Plan& plan) : plain_bytes_(plan.plain.row_bytes), layout_(plan.plain) {
  for (const auto& [settings, pattern] : plan.outputs) outputs_.emplace_back(settings, pattern, layout_);
}

void Steps::apply(std::span<std::byte> rows) {
  for (Index row = std::ssize(rows) / row_bytes() - 1; row > 0 && row_bytes() > plain_bytes_; --row)
    std::memmove(&rows[row * row_bytes()], &rows[row * plain_bytes_], plain_bytes_);
  for (steps::RowSteps& output : outputs_) output.apply(rows, row_bytes());
}

Planner::Planner(const std::vector<Analysis>& analyses, results::Description& description)
    : blanks_(analyses.size()) {
  for (std::size_t output = 0; output < analyses.size(); ++output) {
    const std::string& name = description.patterns[output].name;
    settings_.push_back(settings_of(analyses[output]));
    if (!analyses[output].subtract.empty())
      blanks_[output] = read_blank(files_.emplace_back(analyses[output].subtract), name);
    for (const auto& [key, value] : identity_of_steps(settings_[output], blanks_[output].mean))
      description.identity.emplace_back(name.empty() ? key : fmt::format("outputs.{}.{}", output, key),
                                        value);
  }
}

Planner::Blank Planner::read_blank(const std::string& path, const std::string& output) {
  const bool has_one_output = results::Result(path, "").outputs().size() == 1;
  if (output.empty() && !has_one_output)
    throw Refused("the blank {} has several outputs and the sample has one; integrate both in the same way",
                  path);
  const results::Result blank(path, has_one_output ? "" : output);
  blank.expect_sound();
  return {blank.title(), blank.pattern().axes, average_of(blank, good_rows_of(blank)).mean()};
}

void Planner::check_blank(const Blank& blank, const results::Pattern& pattern, bool needs_errors) {
  if (!std::equal(blank.axes.begin(), blank.axes.end(), pattern.axes.begin(), pattern.axes.end(),
                  same_bins)) {
    throw Refused(
        "the blank {} has {}, but the sample has {}; integrate both with the same --unit, --npt and "
        "--radial-range",
        blank.title, bins_text(blank.axes), bins_text(pattern.axes));
  }
  if (needs_errors && blank.mean.variance.empty()) {
    throw Refused(
        "the blank {} has no errors, but the sample has; integrate the blank with --error-model too",
        blank.title);
  }
}

void Planner::lay_out(results::Description& description, Notices& notices) {
  plan_.plain = description.layout;
  std::vector<steps::Pattern> patterns;
  bool has_strained_cake = false;
  for (Index output = 0; output < std::ssize(settings_); ++output) {
    patterns.push_back(pattern_for_steps(description, output));
    has_strained_cake |= patterns.back().is_cake() && !settings_[output].strains.empty();
  }
  for (steps::Pattern& pattern : patterns) {
    steps::Settings settings = settings_[pattern.output];
    const Blank& blank = blanks_[pattern.output];
    results::Pattern& stored = description.patterns[pattern.output];
    // Options go to all outputs, and the sectors beside a cake have no strain.
    if (has_strained_cake && !pattern.is_cake()) settings.strains.clear();
    if (identity_of_steps(settings, blank.mean).empty()) continue;
    if (!blank.title.empty()) check_blank(blank, stored, has_errors(plan_.plain, pattern.output));
    pattern.blank = blank.mean;
    describe_steps(settings, steps::RowSteps(settings, pattern, description.layout), stored);
    if (!settings.strains.empty() &&
        std::ssize(pattern.axes[0].centres) < steps::StrainFitter::fewest_sectors)
      add_once(notices,
               fmt::format("the strain will be NaN, since it needs {} sectors or more; raise --npt-azim",
                           steps::StrainFitter::fewest_sectors));
    plan_.outputs.emplace_back(std::move(settings), std::move(pattern));
  }
}

Plan Planner::finish(results::Description& description, const std::vector<steps::Correlation>& correlations,
                     Notices& notices) const {
  for (std::size_t output = 0; output < correlations.size(); ++output) {
    const std::vector<float>& values = correlations[output].values;
    if (values.empty()) continue;
    results::Pattern& pattern = description.patterns[output];
    std::vector<Index> shape{std::ssize(values)};
    for (const results::Axis& axis : pattern.axes) shape[0] /= shape.emplace_back(std::ssize(axis.centres));
    pattern.constants.push_back(
        {correlation_path, shape, {values.begin(), values.end()}, "", PixelType::f32});
  }
  Plan plan = plan_;
  for (auto& [settings, pattern] : plan.outputs) {
    if (!correlations.empty()) pattern.correlation = correlations[pattern.output];
    const bool is_known = !pattern.correlation.values.empty();
    const bool with_errors = has_errors(plan.plain, pattern.output);
    const auto mark = [&, &stored = description.patterns[pattern.output]](const std::string& group) {
      stored.attributes.push_back({group, "errors", is_known ? "corrected" : "uncorrected"});
      if (is_known) return;
      add_once(notices, with_errors ? unknown_correlation : no_errors);
    };
    for (const auto& fit : settings.fits) mark("peaks/" + fit.name);
    for (const auto& strain : settings.strains) mark("strain/" + strain.fit);
    for (std::size_t i = 0; with_errors && i < settings.windows.size(); ++i)
      mark("windows/" + settings.windows[i].name);
  }
  return plan;
}

}  // namespace ringfold::analysis
