#include "job/analysis/mean.hpp"

#include "base/error.hpp"
#include "job/team/stop.hpp"

namespace ringfold::analysis {
namespace {

using Floats = std::span<const float>;

/// Calls visit(I, I_errors) for each row. The errors are empty where the result has none.
void each_pattern(const results::Result& result, std::span<const Index> rows,
                  const std::function<void(Floats, Floats)>& visit) {
  const results::Column& intensity = result.expect("I");
  const results::Column* const errors = result.find("I_errors");
  const auto row_in = [bins = static_cast<std::size_t>(intensity.elements())](ByteView block, Index row) {
    return block.empty() ? Floats{} : Floats(reinterpret_cast<const float*>(block.data()) + row * bins, bins);
  };
  result.read_rows(intensity, rows, PixelType::f32, [&](Range places, ByteView values) {
    job::throw_if_stop_requested();
    const auto visit_all = [&](Range part, ByteView sigmas) {
      for (Index i = part.begin; i < part.end; ++i) visit(row_in(values, i), row_in(sigmas, i - part.begin));
    };
    if (errors == nullptr) return visit_all({0, places.size()}, {});
    result.read_rows(*errors, rows.subspan(places.begin, places.size()), PixelType::f32, visit_all);
  });
}

}  // namespace

std::vector<Index> good_rows_of(const results::Result& result) {
  std::vector<Index> rows;
  for (Index row = 0; row < result.rows(); ++row) {
    if (result.status(row) == results::RowStatus::good) rows.push_back(row);
  }
  if (rows.empty()) throw Refused("{} has no good row; /entry/frames/status says why", result.path());
  return rows;
}

steps::RowAverage average_of(const results::Result& result, std::span<const Index> rows) {
  steps::RowAverage average(result.expect("I").elements(),
                            {static_cast<float>(result.pattern().empty), result.find("I_errors") != nullptr});
  each_pattern(result, rows, [&](Floats intensity, Floats errors) { average.add(intensity, errors); });
  return average;
}

std::vector<Index> without_outliers(std::span<const results::Result> outputs, std::vector<Index> rows) {
  // A large outlier drags the mean along and can hide a small one, so the test is repeated.
  const std::size_t majority = rows.size() / 2 + 1;
  for (std::size_t before = 0; before != rows.size() && rows.size() > majority;) {
    before = rows.size();
    for (const results::Result& output : outputs) {
      const steps::RowAverage average = average_of(output, rows);
      std::vector<double> distances;
      each_pattern(output, rows, [&](Floats intensity, Floats errors) {
        distances.push_back(average.distance(intensity, errors));
      });
      for (const Index place : steps::find_outliers(distances)) rows[place] = -1;
      std::erase(rows, -1);
    }
  }
  return rows;
}

}  // namespace ringfold::analysis
