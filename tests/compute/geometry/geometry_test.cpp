#include <gtest/gtest.h>

#include <random>

#include "compute/geometry/calibration.hpp"
#include "compute/geometry/mount.hpp"
#include "compute/geometry/portable_math.hpp"
#include "compute/geometry/strip.hpp"

namespace ringfold::geometry {
namespace {

Geometry flat_detector(FrameShape shape, double pixel_m, Pose pose) {
  Geometry geometry;
  geometry.detector.shape = shape;
  geometry.detector.pixel1_m = geometry.detector.pixel2_m = pixel_m;
  geometry.pose = pose;
  geometry.wavelength_m = 1e-10;
  return geometry;
}

TEST(PortableMath, TheArctangentIsTheCLibrarys) {
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  for (int trial = 0; trial < 100000; ++trial) {
    const double y = normal(random) * std::exp(3 * normal(random));
    const double x = normal(random);
    ASSERT_NEAR(portable_atan2(y, x), std::atan2(y, x), 1e-15 * std::abs(std::atan2(y, x)));
  }
  EXPECT_EQ(portable_atan2(0, 0), 0);
  EXPECT_EQ(portable_atan2(0, -1), pi);
  EXPECT_EQ(portable_atan2(-1, 0), -pi / 2);
}

TEST(Strip, ASwungDetectorSeesItsSwingAtThePointOfNormalIncidence) {
  for (const double swing : {1e-7, 0.4, 2.0, 3.1}) {
    const Geometry geometry = flat_detector({1, 1}, 1e-3, {0.2, 0.5e-3, 0.5e-3, swing});
    Strip strip(geometry);
    strip.move_to(0, {0, 1});
    EXPECT_NEAR(strip.centres({Quantity::two_theta})[0], swing, 1e-14 * swing);
    EXPECT_NEAR(strip.centres({Quantity::q})[0], 40 * pi * std::sin(swing / 2), 1e-12 * swing);
    EXPECT_DOUBLE_EQ(strip.solid_angle()[0], 1);
    // A horizontally polarized beam scatters horizontally as the square of the cosine.
    EXPECT_NEAR(strip.polarization(1, 0)[0], std::cos(swing) * std::cos(swing), 1e-14);
  }
}

TEST(Strip, TheFaceOfACubeHasASixthOfTheSphere) {
  constexpr Index side = 200;
  const Geometry geometry = flat_detector({side, side}, 2.0 / side, {1, 1, 1});
  Strip strip(geometry);
  double steradians = 0;
  for (Index row = 0; row < side; ++row) {
    strip.move_to(row, {0, side});
    for (const double relative : strip.solid_angle()) steradians += relative * 4 / (side * side);
  }
  EXPECT_NEAR(steradians, 4 * pi / 6, 1e-4);
}

TEST(Strip, CornersKeptFromTheRowAboveAreThoseComputedAfresh) {
  const Geometry geometry = flat_detector({5, 9}, 1e-3, {0.02, 2e-3, 3e-3, 0.1, 0.2, 0.3});
  Strip walking(geometry);
  for (Index row = 0; row < 5; ++row) {
    const Coordinate coordinate{row == 2 ? Quantity::chi : Quantity::q};
    Strip fresh(geometry);
    fresh.move_to(row, {4, 5});
    walking.move_to(row, {0, 9});
    EXPECT_EQ(walking.corners(coordinate)[4], fresh.corners(coordinate)[0]);
  }
}

TEST(Parallax, ARayEntersAThickSensorOneMeanPathBeforeItIsRecorded) {
  const ParallaxCorrection correction({.attenuation_per_m = 5000}, 0.04);
  // The ray through (0.03, 0) has a sine of 3 / 5.
  std::array along1{0.03 + 0.6 / 5000, 0.0};
  std::array along2{0.0, 0.0};
  correction.apply(along1, along2);
  EXPECT_NEAR(along1[0], 0.03, 1e-11);
  EXPECT_EQ(along1[1], 0);
  EXPECT_NEAR(sensor_attenuation("si", 1e-10, ""), 5262.01, 0.01);
}

TEST(Spline, BernsteinCoefficientsGiveTheirPolynomial) {
  SplineSurface surface{{0, 0, 0, 0, 10, 10, 10, 10}, {0, 0, 0, 0, 4, 4, 4, 4}, std::vector<double>(16)};
  surface.coefficients[3 * 4 + 1] = 1;  // x^3 times 3 y (1 - y)^2, on the unit square.
  std::array<double, 2> values{};
  surface.along_row(1, 9.5, values);
  EXPECT_NEAR(values[0], 0.95 * 0.95 * 0.95 * 3 * 0.25 * 0.75 * 0.75, 1e-15);
  EXPECT_NEAR(values[1], 3 * 0.25 * 0.75 * 0.75, 1e-15);
}

TEST(Poni, TheLastValueWinsAndASlipInAKeyIsRefused) {
  const std::string text =
      "Distance: 1\nPoni1: 2\nPoni2: 3\nRot1: 0\nRot2: 0\nRot3: 0\ndistance: 0.5 # moved\n";
  Notices notices;
  EXPECT_EQ(parse_poni(text, "a", notices).pose.distance_m, 0.5);
  EXPECT_TRUE(notices.empty());
  EXPECT_THROW(parse_poni(text + "Wavelenght: 1e-10\n", "a", notices), Refused);
  EXPECT_THROW(parse_poni(text + "Wavelength: 0.7\n", "a", notices), Refused);
  EXPECT_THROW(parse_poni(text + "poni_version: 4\n", "a", notices), Refused);
}

TEST(Mount, AnEigerHasOnlyItsModulesUnmasked) {
  const ModelTable models;
  const Mounted mounted = mount(*models.find("eiger2 4m"), {}, std::nullopt, {2162, 2068});
  EXPECT_EQ(std::count(mounted.mask.begin(), mounted.mask.end(), 0), 8 * 512 * 1028);
  EXPECT_THROW(mount(*models.find("Eiger2_4M"), {}, std::nullopt, {1080, 1034}), Refused);
}

TEST(Mount, AnImagePlateTakesItsPixelSizeFromTheScanMode) {
  const ModelTable models;
  EXPECT_EQ(mount(*models.find("mar345"), {}, std::nullopt, {1200, 1200}).detector.pixel1_m, 150e-6);
}

}  // namespace
}  // namespace ringfold::geometry
