#include "compute/kernel/rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "compute/simd/targets.hpp"

namespace ringfold::kernel {
namespace {

template <class Formula>
void store_sums(std::byte* row, Index offset, Range bins, const BinRun& sums, Formula formula) {
  if (offset < 0) return;
  double* to = reinterpret_cast<double*>(row + offset) + bins.begin;
  for (Index i = 0; i < bins.size(); ++i) to[i] = formula(sums[i]);
}

/// Returns whether every bin that is not empty has a finite value.
template <class Formula>
bool store_ratios(std::byte* row, Index offset, Range bins, const BinRun& sums, double empty,
                  Formula formula) {
  if (offset < 0) return true;
  float* to = reinterpret_cast<float*>(row + offset) + bins.begin;
  Index overflows = 0;
  simd::vectorised([=, &sums, &overflows] {
    Index found = 0;
    for (Index i = 0; i < bins.size(); ++i) {
      const double ratio = formula(sums[i]);
      const bool is_empty = sums.normalization[i] == 0;
      found += std::abs(is_empty ? 0 : ratio) <= std::numeric_limits<float>::max() ? 0 : 1;
      to[i] = static_cast<float>(is_empty ? empty : ratio);
    }
    overflows = found;
  });
  return overflows == 0;
}

/// As if every normalisation of `bin` had been `monitor` times as large.
void add_monitored(BinSums& total, const BinSums& bin, double monitor) {
  total.signal += bin.signal;
  total.normalization += bin.normalization * monitor;
  total.count += bin.count;
  total.variance += bin.variance;
  total.cross += bin.cross * monitor;
  total.squares += bin.squares * monitor * monitor;
}

}  // namespace

RowLayout row_layout(std::span<const matrix::OutputRule> outputs) {
  RowLayout layout;
  for (Index i = 0; i < std::ssize(outputs); ++i) {
    const auto add = [&](const char* name, PixelType type) {
      layout.columns.push_back({i, name, type, outputs[i].shape, layout.row_bytes});
      layout.row_bytes += 8 * ceil_div(layout.columns.back().bytes(), 8);
    };
    const bool has_errors = outputs[i].error_model != ErrorModel::none;
    add("I", PixelType::f32);
    if (has_errors) add("I_errors", PixelType::f32);
    if (!outputs[i].save_sums) continue;
    add("sum_signal", PixelType::f64);
    add("sum_normalization", PixelType::f64);
    if (has_errors) add("sum_variance", PixelType::f64);
    if (has_errors && outputs[i].save_squares) add("sum_normalization2", PixelType::f64);
    add("count", PixelType::f64);
  }
  return layout;
}

Rows::Rows(std::span<const matrix::OutputRule> outputs, bool summed)
    : layout_(row_layout(outputs)), summed_(summed) {
  for (const matrix::OutputRule& rule : outputs) {
    const auto offset = [this](std::string_view name) {
      for (const RowField& field : layout_.columns) {
        if (field.output == std::ssize(outputs_) && field.name == name) return field.offset;
      }
      return Index{-1};
    };
    outputs_.push_back({rule, bins_, offset("I"), offset("I_errors"), offset("sum_signal"),
                        offset("sum_normalization"), offset("sum_variance"), offset("sum_normalization2"),
                        offset("count")});
    bins_ += rule.bins();
  }
}

void Rows::begin(std::span<std::byte> rows) {
  rows_ = rows;
  states_.assign(rows.size() / layout_.row_bytes, State::untouched);
  totals_.assign(summed_ ? states_.size() : 0, {});
}

BinSums* Rows::totals_of(Index row) {
  totals_[row].resize(bins_ * sizeof(BinSums) / sizeof(double));
  return reinterpret_cast<BinSums*>(totals_[row].data());
}

void Rows::put_sums(Index row, std::vector<double> sums) {
  totals_.at(row) = std::move(sums);
  frame_done({row}, true);
}

void Rows::add(const FrameUse& use, Index output, Range bins, const BinRun& sums) {
  const double monitor = use.monitor * outputs_[output].rule.normalization_factor;
  // A summed row is written again at the end. This first time finds the frame that would spoil it.
  if (!write(use.row, outputs_[output], bins, sums, monitor)) {
    throw CorruptData(
        "its values are so large that a result is beyond the range of float32; leave such pixels out with "
        "--valid-range, or check the normalisation");
  }
  if (!summed_) return;
  BinSums* total = totals_of(use.row) + outputs_[output].first_bin + bins.begin;
  for (Index i = 0; i < bins.size(); ++i) add_monitored(total[i], sums[i], monitor);
}

void Rows::frame_done(const FrameUse& use, bool good) {
  State& state = states_.at(use.row);
  state = good && state != State::failed ? State::good : State::failed;
}

void Rows::finish() {
  for (Index row = 0; row < std::ssize(states_); ++row) {
    if (states_[row] != State::good) {
      write_nan(row);
    } else if (summed_) {
      write_totals(row);
    }
    for (const RowField& field : layout_.columns) {
      std::fill_n(rows_.data() + row * layout_.row_bytes + field.offset + field.bytes(), field.bytes() % 8,
                  std::byte{});
    }
  }
}

bool Rows::write(Index row, const Output& output, Range bins, const BinRun& sums, double monitor) {
  std::byte* const to = rows_.data() + row * layout_.row_bytes;
  const double empty = output.rule.empty;
  // A monitor scales the mean and the normalisation against each other, so no variance depends on it.
  const auto store_errors = [&](auto variance) {
    store_sums(to, output.variance, bins, sums, variance);
    return store_ratios(to, output.errors, bins, sums, empty, [=](const BinSums& bin) {
      return std::sqrt(variance(bin)) / std::abs(bin.normalization * monitor);
    });
  };
  store_sums(to, output.signal, bins, sums, [](const BinSums& bin) { return bin.signal; });
  store_sums(to, output.normalization, bins, sums,
             [=](const BinSums& bin) { return bin.normalization * monitor; });
  store_sums(to, output.squares, bins, sums,
             [=](const BinSums& bin) { return bin.squares * monitor * monitor; });
  store_sums(to, output.count, bins, sums, [](const BinSums& bin) { return bin.count; });
  const bool errors_fit = output.rule.error_model == ErrorModel::azimuthal
                              ? store_errors([](const BinSums& bin) { return azimuthal_variance(bin); })
                              : store_errors([](const BinSums& bin) { return bin.variance; });
  return store_ratios(to, output.intensity, bins, sums, empty,
                      [=](const BinSums& bin) { return bin.signal / (bin.normalization * monitor); }) &&
         errors_fit;
}

void Rows::write_totals(Index row) {
  BinRun run;
  for (const Output& output : outputs_) {
    const BinSums* total = totals_of(row) + output.first_bin;
    for (Range bins; bins.end < output.rule.bins();) {
      bins = {bins.end, std::min(bins.end + BinRun::most_bins, output.rule.bins())};
      for (Index i = 0; i < bins.size(); ++i) run.set(i, total[bins.begin + i]);
      write(row, output, bins, run, 1);
    }
  }
}

void Rows::write_nan(Index row) {
  for (const RowField& field : layout_.columns) {
    std::byte* const to = rows_.data() + row * layout_.row_bytes + field.offset;
    if (field.type == PixelType::f32) {
      std::fill_n(reinterpret_cast<float*>(to), field.elements(), std::numeric_limits<float>::quiet_NaN());
    } else {
      std::fill_n(reinterpret_cast<double*>(to), field.elements(), std::numeric_limits<double>::quiet_NaN());
    }
  }
}

}  // namespace ringfold::kernel
