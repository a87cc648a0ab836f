// Closed forms, which need no other program.
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "compute/codec/support.hpp"
#include "compute/geometry/portable_math.hpp"
#include "compute/matrix/builder.hpp"
#include "compute/matrix/narrow_outlines.hpp"
#include "compute/matrix/weights.hpp"

namespace ringfold::matrix {
namespace {

using geometry::pi;

constexpr std::array splits{Split::no, Split::bbox, Split::full};

/// Two slabs, the first ending inside a row.
Plan plan_of(Split split, Index radial_bins, Index azimuthal_bins = 1) {
  Plan plan;
  geometry::Geometry& geometry = plan.detectors.emplace_back().geometry;
  geometry.detector.shape = {190, 210};
  geometry.detector.pixel1_m = geometry.detector.pixel2_m = 5e-4;
  geometry.pose = {.distance_m = 0.1, .poni1_m = 0.0461, .poni2_m = 0.0533};
  geometry.wavelength_m = 0.5e-10;
  OutputPlan& output = plan.outputs.emplace_back();
  output.layout = azimuthal_bins > 1 ? Projection::map : Projection::pattern;
  output.radial = {geometry::find_unit("q_nm^-1", ""), radial_bins, std::nullopt};
  output.azimuthal = {geometry::find_unit("chi_deg", ""), azimuthal_bins, std::nullopt};
  output.split = split;
  output.maps.resize(1);
  return plan;
}

Builder ready(const Plan& plan) {
  Builder builder(plan);
  auto extents = builder.no_extents();
  for (Index slab = 0; slab < builder.slab_count(0); ++slab) builder.measure(0, slab, extents);
  builder.fix_axes(extents);
  return builder;
}

/// Calls visit(pixel, bin, weight, normalization) for each entry of the first output.
template <class Visit>
void each_entry(Builder& builder, Visit visit) {
  for (Index slab = 0; slab < builder.slab_count(0); ++slab) {
    const Columns columns = builder.build(0, slab).outputs[0];
    for (std::size_t i = 0; i + 1 < columns.start.size(); ++i) {
      for (auto k = columns.start[i]; k < columns.start[i + 1]; ++k) {
        visit(slab * slab_pixels + static_cast<Index>(i), columns.bin[k], columns.weight[k],
              columns.normalization[i]);
      }
    }
  }
}

/// The pattern of an untilted detector that sees intensity(two_theta) per solid angle.
template <class Intensity>
std::vector<double> pattern_of(const Plan& plan, Builder& builder, Intensity intensity) {
  const geometry::Geometry& geometry = plan.detectors[0].geometry;
  std::vector<double> signal(plan.outputs[0].radial.bins);
  std::vector<double> norm(signal.size());
  each_entry(builder, [&](Index pixel, Index bin, double weight, double normalization) {
    const Index row = pixel / 210;
    const double up = (row + 0.5) * 5e-4 - geometry.pose.poni1_m;
    const double across = (pixel % 210 + 0.5) * 5e-4 - geometry.pose.poni2_m;
    const double two_theta = std::atan(std::hypot(up, across) / geometry.pose.distance_m);
    signal[bin] += weight * intensity(two_theta) * std::pow(std::cos(two_theta), 3);
    norm[bin] += weight * normalization;
  });
  std::transform(signal.begin(), signal.end(), norm.begin(), signal.begin(), std::divides());
  return signal;
}

TEST(Weights, NarrowOutlinesGiveTheBitsOfThePlainRule) {
  std::mt19937 random(11);
  std::uniform_real_distribution<float> unit(0, 1);
  constexpr Index pixels = NarrowOutlines::most_pixels;
  std::array<std::array<float, pixels>, 8> lines{};
  for (Index i = 0; i < pixels; ++i) {
    const float place = 22 * unit(random) - 1;
    const float size = i % 16 == 0 ? 0 : 2.5F * unit(random);
    for (int k = 0; k < 4; ++k) {
      lines[k][i] = place + size * ((k < 2 ? 0.0F : 1.0F) + 0.3F * unit(random));
      lines[4 + k][i] = static_cast<float>((k + 1) / 2 % 2) + 0.3F * unit(random);
    }
  }
  lines[2][5] = std::numeric_limits<float>::quiet_NaN();
  const geometry::Corners x{{lines[0].data(), lines[1].data(), lines[2].data(), lines[3].data()}};
  const geometry::Corners y{{lines[4].data(), lines[5].data(), lines[6].data(), lines[7].data()}};
  const Bins bins({0, 20}, 20);
  test::for_each_target([&](const char* target) {
    const NarrowOutlines narrow(x, y, {0, pixels}, bins, 0);
    EXPECT_LT(std::count(narrow.first_bin.begin(), narrow.first_bin.end(), -1), pixels / 3) << target;
    EXPECT_EQ(narrow.first_bin[5], -1) << target;
    for (Index i = 0; i < pixels; ++i) {
      if (narrow.first_bin[i] < 0) continue;
      Quad places = x[i];
      for (double& value : places) value *= 1 / bins.width;
      std::array<float, NarrowOutlines::most_bins> expected{};
      share_outline(places, y[i], 20, [&](Index bin, double weight) {
        expected.at(bin - narrow.first_bin[i]) = static_cast<float>(weight);
      });
      for (int k = 0; k < NarrowOutlines::most_bins; ++k)
        EXPECT_EQ(narrow.weights[k][i], expected[k]) << target << i;
    }
  });
}

TEST(Weights, AParallelogramIsSharedByArea) {
  std::vector<double> weights(3);
  share_outline({0.5, 1.5, 2.5, 1.5}, {0, 1, 1, 0}, 3,
                [&](Index bin, double weight) { weights[bin] = weight; });
  EXPECT_EQ(weights, (std::vector{0.125, 0.75, 0.125}));
}

TEST(Weights, WhatHangsOverTheRangeStaysInTheEndBin) {
  const BoxShares shares({-1.5, 2.5}, 2);
  EXPECT_EQ(shares.bins(), (Range{0, 2}));
  EXPECT_EQ(shares[0], 2.5 / 4);
  EXPECT_EQ(shares[1], 1.5 / 4);
  EXPECT_EQ(BoxShares({-3, -1}, 2).bins().size(), 0);
}

TEST(Weights, ARectangleIsSharedAmongCellsByArea) {
  CellShares cells;
  cells.compute({3.75, 3.75, 4.75, 4.75}, {7.5, 8.5, 8.5, 7.5}, false);
  EXPECT_EQ(cells(3, 7), 0.125);
  EXPECT_EQ(cells(4, 8), 0.375);
}

TEST(Builder, CountsAreConservedInAnyGeometry) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> angle(-0.6, 0.6);
  for (int trial = 0; trial < 24; ++trial) {
    Plan plan = plan_of(splits.at(trial % 3), 150, trial % 2 == 0 ? 1 : 40);
    geometry::Geometry& geometry = plan.detectors[0].geometry;
    geometry.pose = {0.1, 0.0461, 0.0533, angle(random), angle(random), 5 * angle(random)};
    geometry.detector.orientation = 1 + trial / 6;
    Builder builder = ready(plan);
    std::vector<double> totals(builder.pixel_count(0));
    each_entry(builder,
               [&](Index pixel, Index /*bin*/, double weight, double /*n*/) { totals[pixel] += weight; });
    const auto [least, most] = std::minmax_element(totals.begin(), totals.end());
    EXPECT_NEAR(*least, 1, 1e-6) << trial;
    EXPECT_NEAR(*most, 1, 1e-6) << trial;
  }
}

TEST(Builder, CountsAreConservedWithTheBeamOnACornerAnEdgeOrACentre) {
  for (int trial = 0; trial < 64; ++trial) {
    Plan plan = plan_of(Split::full, 7 + trial % 5 * 9, trial < 16 ? 1 : trial < 40 ? 8 : 36);
    geometry::Geometry& geometry = plan.detectors[0].geometry;
    geometry.detector.shape = {8, 8};
    geometry.detector.orientation = 1 + trial / 4 % 4;
    geometry.pose = {0.1, (trial % 2 == 0 ? 4 : 4.5) * 5e-4, (trial % 4 < 2 ? 4 : 4.5) * 5e-4};
    Builder builder = ready(plan);
    double count = 0;
    double largest = 0;
    each_entry(builder, [&](Index /*pixel*/, Index /*bin*/, double weight, double /*n*/) {
      count += weight;
      largest = std::max(largest, std::abs(weight));
    });
    EXPECT_NEAR(count, 64, 1e-4) << trial;
    EXPECT_LT(largest, 10) << trial;
  }
}

TEST(Builder, ACakeThatEndsAtZeroTakesNoPixelBeyond) {
  Plan plan = plan_of(Split::full, 20, 8);
  plan.detectors[0].geometry.pose = {.distance_m = 0.1};
  plan.outputs[0].azimuthal.range = Interval{-90, 0};
  EXPECT_TRUE(ready(plan).build(0, 0).outputs[0].bin.empty());
}

TEST(Builder, AnEvenScattererGivesAFlatPattern) {
  for (const Split split : splits) {
    const Plan plan = plan_of(split, 60);
    Builder builder = ready(plan);
    for (const double value : pattern_of(plan, builder, [](double /*two_theta*/) { return 7; }))
      EXPECT_NEAR(value, 7, 1e-6);
  }
}

TEST(Builder, CeriasRingsFallAtTheirQ) {
  for (const Split split : splits) {
    const Plan plan = plan_of(split, 200);
    Builder builder = ready(plan);
    const std::vector<double> q = builder.axes(0)[0].centres;
    for (const int sum_of_squares : {3, 4, 8, 11}) {
      const double spacing_nm = 0.5411651 / std::sqrt(sum_of_squares);
      const double bragg = 2 * std::asin(0.05 / (2 * spacing_nm));
      const auto pattern = pattern_of(plan, builder, [bragg](double two_theta) {
        return std::exp(-std::pow((two_theta - bragg) / 0.008, 2));
      });
      const double mean = std::inner_product(q.begin(), q.end(), pattern.begin(), 0.0) /
                          std::accumulate(pattern.begin(), pattern.end(), 0.0);
      EXPECT_NEAR(mean, 2 * pi / spacing_nm, 0.01);
    }
  }
}

TEST(Builder, SectorsThatMeetAcrossTheCutHoldEachPixelOnce) {
  std::vector<int> uses(190 * 210);
  for (const Interval range : {Interval{100, 230}, Interval{230, 365}, Interval{5, 100}}) {
    Plan plan = plan_of(Split::no, 10);
    plan.outputs[0].azimuthal.range = range;
    Builder builder = ready(plan);
    each_entry(builder, [&](Index pixel, Index /*bin*/, double /*weight*/, double /*n*/) { ++uses[pixel]; });
  }
  EXPECT_EQ(std::count(uses.begin(), uses.end(), 1), 190 * 210);
}

TEST(Builder, ASlabDoesNotDependOnWhatWasBuiltBefore) {
  const Plan plan = plan_of(Split::full, 100, 20);
  Builder in_order = ready(plan);
  in_order.build(0, 0);
  const Columns first = in_order.build(0, 1).outputs[0];
  const Columns second = ready(plan).build(0, 1).outputs[0];
  EXPECT_EQ(first.bin, second.bin);
  EXPECT_EQ(first.weight, second.weight);
}

TEST(Builder, ADeadFlatOrDarkPixelDropsOutWithoutMovingTheBins) {
  Plan plan = plan_of(Split::full, 50);
  const auto edges = ready(plan).axes(0)[0].edges;
  plan.images.assign(2, std::vector<float>(190 * 210, 1));
  std::fill_n(plan.images[0].begin(), 210, 0);
  std::fill_n(plan.images[1].rbegin(), 210, NAN);
  plan.outputs[0].maps[0].flat = 0;
  plan.detectors[0].dark = 1;
  Builder builder = ready(plan);
  double count = 0;
  each_entry(builder, [&](Index /*pixel*/, Index /*bin*/, double weight, double /*n*/) { count += weight; });
  EXPECT_NEAR(count, 188 * 210, 1e-2);
  EXPECT_EQ(builder.axes(0)[0].edges, edges);
}

TEST(Builder, ABeamOnACornerLeavesTheRangeOfDFinite) {
  Plan plan = plan_of(Split::full, 50);
  geometry::Geometry& geometry = plan.detectors[0].geometry;
  geometry.pose.poni1_m = geometry.pose.poni2_m = 0;
  plan.outputs[0].radial.unit = geometry::find_unit("d_A", "");
  EXPECT_TRUE(std::isfinite(ready(plan).axes(0)[0].edges.back()));
}

}  // namespace
}  // namespace ringfold::matrix
