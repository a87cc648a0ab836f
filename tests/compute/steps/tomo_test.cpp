// scikit-image's iradon is met in tests/cli/test_tomo.py.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "base/error.hpp"
#include "compute/codec/support.hpp"
#include "compute/steps/sinogram.hpp"

namespace ringfold::steps {
namespace {

struct Motors {
  std::vector<double> translation;
  std::vector<double> rotation;
};

/// Row r belongs in cell r. The readings scatter by the given shares of a step, and have four decimals.
Motors motors(Index translations, Index angles, double translation_scatter = 0, double rotation_scatter = 0) {
  std::mt19937 random(4);
  std::uniform_real_distribution<double> scatter(-1, 1);
  const auto read = [](double value) { return std::round(value * 1e4) / 1e4; };
  Motors all;
  for (Index angle = 0; angle < angles; ++angle) {
    for (Index step = 0; step < translations; ++step) {
      all.translation.push_back(read(-1 + 0.1 * (step + translation_scatter * scatter(random))));
      all.rotation.push_back(read(180.0 / angles * (angle + rotation_scatter * scatter(random))));
    }
  }
  return all;
}

void expect_own_cells(const Motors& all) {
  const Placement placement = place_rows(all.translation, all.rotation);
  ASSERT_EQ(placement.cells(), std::ssize(all.rotation));
  EXPECT_NEAR(placement.translation_step, 0.1, 3e-3);
  for (Index row = 0; row < placement.cells(); ++row) ASSERT_EQ(placement.cell_of_row[row], row);
}

TEST(Placement, SeesThroughTheScatterOfTheReadings) {
  for (const double scatter : {0.0, 0.002, 0.05, 0.2, 0.45}) {
    SCOPED_TRACE(scatter);
    expect_own_cells(motors(21, 30, scatter, 0.001));
    expect_own_cells(motors(21, 30, 0.001, scatter));
  }
}

TEST(Placement, FollowsAStageThatKeepsTurning) {
  Motors all = motors(11, 20, 0, 0.01);
  for (std::size_t row = 0; row < all.rotation.size(); ++row) all.rotation[row] += 360.0 * (row % 11);
  expect_own_cells(all);
}

TEST(Placement, RefusesMotorsThatMakeNoGrid) {
  Motors all = motors(11, 20);
  EXPECT_THROW(place_rows(all.translation, all.translation), Refused);
  EXPECT_THROW(place_rows(all.translation, std::vector(220, 3.0)), Refused);
  EXPECT_THROW(place_rows(all.translation, std::vector(220, std::nan(""))), Refused);
  for (double& translation : all.translation) translation = std::exp(2 * translation);
  EXPECT_THROW(place_rows(all.translation, all.rotation), Refused);
}

TEST(Slice, HoldsADiscWhereItWasDespiteAirGapsAndAShiftedAxis) {
  constexpr Index size = 41;
  constexpr double axis = 21.3;
  const Motors all = motors(size, 60);
  const Placement placement = place_rows(all.translation, all.rotation);
  Sinograms sinograms(placement, -1);
  for (Index row = 0; row < placement.cells(); ++row) {
    if (row % 97 == 5 || row / size == 7) continue;
    const double angle = all.rotation[row] * M_PI / 180;
    const double off = static_cast<double>(row % size) - axis - (6 * std::cos(angle) + 3 * std::sin(angle));
    const auto chord = static_cast<float>(2 * std::sqrt(std::max(0.0, 49 - off * off)));
    for (const float air : {4.0F, 6.0F}) sinograms.add(row, std::array{chord + air, 3 * chord, -1.0F});
  }
  sinograms.fill_gaps();
  sinograms.subtract_air();
  EXPECT_NEAR(sinograms.find_axis().value_or(0), axis, 0.02);

  codec::AlignedVector<float> slice;
  back_project(placement, sinograms, axis, slice);
  const auto voxel = [&](Index row, Index column) {
    return &slice[((row + 20) * size + column + 20) * block_bins];
  };
  EXPECT_NEAR(voxel(-3, 6)[0], 1, 0.02);
  EXPECT_NEAR(voxel(-3, 6)[1], 3, 0.06);
  EXPECT_NEAR(voxel(3, -6)[0], 0, 0.04);
  EXPECT_EQ(voxel(0, 0)[2], -1);
  test::for_each_target([&](const char* target) {
    codec::AlignedVector<float> again;
    back_project(placement, sinograms, axis, again);
    for (std::size_t at = 0; at < slice.size(); at += block_bins) ASSERT_EQ(again[at], slice[at]) << target;
  });
}

}  // namespace
}  // namespace ringfold::steps
