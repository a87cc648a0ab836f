#include "compute/kernel/rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"

namespace ringfold::kernel {
namespace {

template <class T, class Formula>
void store(std::byte* row, Index offset, Index first_bin, std::span<const BinSums> sums, Formula formula) {
  if (offset < 0) return;
  T* to = reinterpret_cast<T*>(row + offset) + first_bin;
  for (const BinSums& bin : sums) *to++ = static_cast<T>(formula(bin));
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
                        offset("sum_normalization"), offset("sum_variance"), offset("count")});
    bins_ += rule.bins();
  }
}

void Rows::begin(std::span<std::byte> rows) {
  rows_ = rows;
  states_.assign(rows.size() / layout_.row_bytes, State::untouched);
  if (summed_) totals_.assign(states_.size() * bins_, {});
}

void Rows::add(const FrameUse& use, Index output, Index first_bin, std::span<const BinSums> sums) {
  if (use.row < 0 || use.row >= std::ssize(states_))
    throw Failed("internal error: row {} is not open", use.row);
  if (!summed_) return write(use.row, outputs_[output], first_bin, sums, use.monitor);
  BinSums* total = &totals_[use.row * bins_ + outputs_[output].first_bin + first_bin];
  for (const BinSums& bin : sums) *total++ += bin.monitored(use.monitor);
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
      for (const Output& output : outputs_) {
        write(row, output, 0, std::span(totals_).subspan(row * bins_ + output.first_bin, output.rule.bins()),
              1);
      }
    }
    for (const RowField& field : layout_.columns) {
      std::fill_n(rows_.data() + row * layout_.row_bytes + field.offset + field.bytes(), field.bytes() % 8,
                  std::byte{});
    }
  }
}

void Rows::write(Index row, const Output& output, Index first_bin, std::span<const BinSums> sums,
                 double monitor) {
  std::byte* const to = rows_.data() + row * layout_.row_bytes;
  const double empty = output.rule.empty;
  // A monitor scales the mean and the normalisation against each other, so no variance depends on it.
  const auto variance = [&](const BinSums& bin) { return bin.signal_variance(output.rule.error_model); };
  store<float>(to, output.intensity, first_bin, sums, [&](const BinSums& bin) {
    return bin.normalization == 0 ? empty : bin.signal / (bin.normalization * monitor);
  });
  store<float>(to, output.errors, first_bin, sums, [&](const BinSums& bin) {
    return bin.normalization == 0 ? empty : std::sqrt(variance(bin)) / std::abs(bin.normalization * monitor);
  });
  store<double>(to, output.signal, first_bin, sums, [](const BinSums& bin) { return bin.signal; });
  store<double>(to, output.normalization, first_bin, sums,
                [&](const BinSums& bin) { return bin.normalization * monitor; });
  store<double>(to, output.variance, first_bin, sums, variance);
  store<double>(to, output.count, first_bin, sums, [](const BinSums& bin) { return bin.count; });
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
