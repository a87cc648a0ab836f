#include "job/analysis/analyze.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/text.hpp"
#include "io/h5/read.hpp"
#include "job/analysis/mean.hpp"

namespace ringfold::analysis {
namespace {

steps::Correlation correlation_of(const results::Result& result) {
  const h5::Handle dataset = h5::try_open(
      h5::open_file(result.path()), fmt::format("/entry/{}/{}", result.pattern().name, correlation_path));
  if (!h5::is_dataset(dataset) || result.find("I_errors") == nullptr) return {};
  const std::vector<Index> shape = h5::shape_of(dataset);
  if (shape.empty() || shape[0] > steps::CorrelationSums::most_lags ||
      shape != result.expect("I").shape_with(shape[0]))
    throw Refused("{} does not fit the data; integrate again", h5::name_of(dataset));
  const std::vector<double> values = h5::read_numbers(dataset);
  return {{values.begin(), values.end()}};
}

void copy_rows(std::span<const results::Result> input, std::span<const Index> numbers,
               const RowLayout& layout, std::span<std::byte> rows) {
  for (const RowField& field : layout.columns) {
    const results::Result& result = input[field.output];
    result.read_rows(result.expect(field.name), numbers, field.type, [&](Range places, ByteView values) {
      for (Index i = 0; i < places.size(); ++i)
        std::memcpy(&rows[(places.begin + i) * layout.row_bytes + field.offset], &values[i * field.bytes()],
                    field.bytes());
    });
  }
}

std::string rejection_text(const std::vector<Index>& good, const std::vector<Index>& used) {
  constexpr std::size_t most_named = 20;
  std::vector<Index> rejected;
  std::set_difference(good.begin(), good.end(), used.begin(), used.end(), std::back_inserter(rejected));
  if (good.size() < 3) return "no outlier can be found among fewer than three rows";
  if (rejected.empty()) return "no row is an outlier";
  return fmt::format("left out {} of {}: {}{}", counted(std::ssize(rejected), "outlier"),
                     counted(std::ssize(good), "row"),
                     extents_text(std::span(rejected).first(std::min(rejected.size(), most_named)), ", "),
                     rejected.size() > most_named ? " and more; see /entry/average/used" : "");
}

/// Turns the description of a copy into that of the mean, and returns the one row.
Bytes make_average(std::span<const results::Result> input, const std::vector<Index>& used,
                   results::Description& description) {
  const auto mean_of = [&used](const std::vector<double>& values) {
    double sum = 0;
    for (const Index row : used) sum += values[row];
    return std::vector{sum / static_cast<double>(used.size())};
  };
  std::vector<double> flags(description.rows);
  for (const Index row : used) flags[row] = 1;
  for (results::Pattern& pattern : description.patterns)
    pattern.constants.push_back({"average/used", {description.rows}, flags, "", PixelType::u8});
  const results::Sources sources = input.front().sources();
  description.rows = 1;
  description.origins = {{sources.file.at(used.front()), sources.index.at(used.front()), 1, 1}};
  description.scan = {};
  for (results::Series& series : description.series) series.values = mean_of(series.values);
  if (!description.monitor.empty()) description.monitor = mean_of(description.monitor);

  Bytes row(description.layout.row_bytes);
  steps::MeanRow mean;
  for (const RowField& field : description.layout.columns) {
    if (field.name == "I") mean = average_of(input[field.output], used).mean();
    auto* const values = reinterpret_cast<float*>(&row[field.offset]);
    for (Index bin = 0; bin < field.elements(); ++bin) {
      const double value = field.name == "I" ? mean.intensity[bin] : std::sqrt(mean.variance[bin]);
      values[bin] = static_cast<float>(std::isnan(value) ? description.patterns[field.output].empty : value);
    }
  }
  return row;
}

}  // namespace

job::Report run_analyze(job::Team& team, const Reanalysis& job, const Observer& observer) {
  job::Report report;
  if (job.reject_outliers && !job.average)
    throw Refused("--reject-outliers has no effect without --average; give both");
  if (!job.average && job.analysis == Analysis{})
    throw Refused("there is nothing to do; give --fit, --window, --baseline, --subtract or --average");
  const std::vector<results::Result> input = open_input(team, job, observer);
  DerivedRows derived;
  Index rows_read = input.front().rows();
  const Bytes average = team.from_root([&] {
    for (const results::Result& output : input) derived.correlations.push_back(correlation_of(output));
    if (!job.average) {
      derived.description =
          describe_copy(job, input, split("I I_errors sum_signal sum_normalization sum_variance count", ' '));
      derived.statuses = input.front().statuses();
      return Bytes{};
    }
    derived.description = describe_copy(job, input, {"I", "I_errors"});
    derived.description.identity.emplace_back("average", job.reject_outliers ? "without outliers" : "all");
    const std::vector<Index> good = good_rows_of(input.front());
    const std::vector<Index> used = job.reject_outliers ? without_outliers(input, good) : good;
    if (job.reject_outliers) observer.notice(rejection_text(good, used));
    rows_read = std::ssize(used);
    return make_average(input, used, derived.description);
  });
  if (team.is_root() && !derived.correlations.front().values.empty())
    derived.description.identity.emplace_back("correlation", "known");
  derived.fill = [&](std::span<const Index> numbers, const RowLayout& layout, std::span<std::byte> rows) {
    if (job.average) {
      std::copy(average.begin(), average.end(), rows.begin());
    } else {
      copy_rows(input, numbers, layout, rows);
    }
  };
  write_derived(team, job, derived, observer, report);
  report.text = fmt::format("{} {} and wrote {} in {}", job.average ? "Averaged" : "Analysed",
                            counted(job.average ? rows_read : report.frames_done, "row"), report.output,
                            duration_text(report.seconds));
  return report;
}

}  // namespace ringfold::analysis
