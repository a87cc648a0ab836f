// The oracles in Python (lmfit, pybaselines) are met in tests/cli/test_analysis.py. Here the truth is a
// formula.
#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "base/error.hpp"
#include "compute/codec/support.hpp"
#include "compute/steps/row_steps.hpp"
#include "compute/steps/window.hpp"

namespace ringfold::steps {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

std::vector<double> even(double first, double last, Index count) {
  std::vector<double> x(count);
  for (Index i = 0; i < count; ++i) x[i] = first + (last - first) * i / (count - 1);
  return x;
}

std::vector<double> on_a_line(const std::vector<double>& x, const std::vector<Peak>& peaks) {
  std::vector<double> y;
  for (const double at : x) {
    y.push_back(100 + 5 * (at - 10));
    for (const Peak& peak : peaks) y.back() += pseudo_voigt(at, peak);
  }
  return y;
}

const std::vector<double> sixty = even(9, 11, 60);
const std::vector<double> ones(60, 1);

PeakFit fit_of(const std::vector<double>& y, const std::vector<double>& centres = {10}) {
  return PeakFitter().fit({sixty, y, ones}, 10, centres);
}

TEST(Fit, FindsTheParametersOfAnExactCurveThroughEmptyBins) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> share;
  for (int round = 0; round < 200; ++round) {
    const Peak peak{9.6 + 0.8 * share(random), 0.08 + 0.5 * share(random), 50 + 1e4 * share(random),
                    share(random)};
    std::vector<double> y = on_a_line(sixty, {peak});
    y[0] = y[random() % 60] = missing;
    const PeakFit fit = fit_of(y);
    ASSERT_EQ(fit.status, FitStatus::good) << round;
    EXPECT_NEAR(fit.peaks[0].value.center, peak.center, 1e-8);
    EXPECT_NEAR(fit.peaks[0].value.fwhm, peak.fwhm, 1e-8);
    EXPECT_NEAR(fit.peaks[0].value.area / peak.area, 1, 1e-8);
    EXPECT_NEAR(fit.peaks[0].value.fraction, peak.fraction, 1e-8);
    EXPECT_NEAR(fit.background, 100, 1e-5);
  }
}

TEST(Fit, FindsAShoulder) {
  const PeakFit fit = fit_of(on_a_line(sixty, {{9.9, 0.3, 900, 0.2}, {10.15, 0.2, 100, 0.5}}), {9.87, 10.2});
  ASSERT_EQ(fit.status, FitStatus::good);
  EXPECT_NEAR(fit.peaks[0].value.area, 900, 1e-4);
  EXPECT_NEAR(fit.peaks[1].value.center, 10.15, 1e-7);
}

TEST(Fit, KeepsThePeakThatIsThereInItsOwnPlace) {
  for (const std::size_t there : {0, 1}) {
    const std::vector centres{9.8, 10.2};
    const PeakFit fit = fit_of(on_a_line(sixty, {{centres[there] + 0.02, 0.25, 200, 0.3}}), centres);
    EXPECT_EQ(fit.status, FitStatus::peaks_missing);
    EXPECT_NEAR(fit.peaks[there].value.area, 200, 1e-5);
    EXPECT_TRUE(std::isnan(fit.peaks[1 - there].value.center));
  }
}

TEST(Fit, DoesNotSpendAnAbsentPeakOnTheShapeOfAnother) {
  const PeakFit fit = fit_of(on_a_line(sixty, {{9.6, 0.15, 900, 0}, {9.6, 0.5, 90, 0}}), {9.6, 10.5});
  EXPECT_EQ(fit.status, FitStatus::peaks_missing);
  EXPECT_NEAR(fit.peaks[0].value.center, 9.6, 1e-3);
}

TEST(Fit, SaysWhyItHasNoResult) {
  EXPECT_EQ(fit_of(on_a_line(sixty, {})).status, FitStatus::no_peak);
  EXPECT_EQ(fit_of(std::vector(60, missing)).status, FitStatus::too_few_bins);
  std::vector<double> spike = on_a_line(sixty, {});
  spike[30] += 1000;
  const PeakFit fit = fit_of(spike);
  EXPECT_EQ(fit.status, FitStatus::at_limit);
  EXPECT_TRUE(std::isnan(fit.peaks[0].value.center));
}

TEST(Fit, DoesNotTakeNoiseForAPeakEvenIfNeighboursShareIt) {
  std::mt19937 random(2);
  std::normal_distribution<double> noise(0, 3);
  PeakFitter fitter;
  for (int round = 0; round < 300; ++round) {
    std::vector<double> y(62);
    for (double& value : y) value = 100 + noise(random);
    for (Index i = 0; i < 60; ++i) y[i] += y[i + 1] + y[i + 2];
    EXPECT_EQ(fitter.fit({sixty, std::span(y).first(60), {}}, 10, std::array{10.0}).status,
              FitStatus::no_peak);
  }
}

TEST(Window, MeasuresATriangleOnASlopeAcrossAnEmptyBin) {
  const std::vector<double> x = even(0, 3, 7);
  const std::vector<double> y{1, 2 + 4, 3 + 3, missing, 5 + 1, 6, 7};
  std::vector<double> scratch;
  const NetArea net = net_area({x, y, std::span(ones).first(7)}, scratch);
  EXPECT_DOUBLE_EQ(net.area, 0.5 * (4 + 3 + 2 + 1));
  EXPECT_DOUBLE_EQ(net.area_error, std::sqrt(2 * (1.25 * 1.25 + 0.5 * 0.5 + 0.75 * 0.75)));
}

TEST(Correlation, IsThatOfTheSharedPixelsInAnyOrderAndStopsAtASector) {
  const std::vector<Index> shape{2, 2};
  const matrix::Columns first{{0, 2, 3}, {0, 1, 0}, {0.25, 0.75, 1}, {}, {}};
  const matrix::Columns second{{0, 0, 2}, {2, 1}, {0.5, 0.5}, {}, {}};
  CorrelationSums together;
  together.add(first, shape);
  together.add(second, shape);
  CorrelationSums apart;
  CorrelationSums other;
  apart.add(second, shape);
  other.add(first, shape);
  apart.add(other);
  apart.add(together);  // As from a second node.
  const auto expected = static_cast<float>(0.25 * 0.75 / std::sqrt((1 + 0.0625) * (0.5625 + 0.25)));
  EXPECT_THAT(together.finish(shape, 2).values, ElementsAre(expected, 0, 0, 0));
  EXPECT_EQ(apart.finish(shape, 2).values, together.finish(shape, 2).values);
}

TEST(Outliers, StudentsTailIsTheTablesValue) {
  EXPECT_NEAR(student_tail(12.706, 1), 0.025, 1e-6);
  EXPECT_NEAR(student_tail(4.604, 4), 0.005, 1e-6);
  EXPECT_NEAR(student_tail(4.297, 9), 0.001, 1e-6);
}

TEST(Outliers, DoNotHideEachOther) {
  std::vector distances{1.0, 9.0, 1.03, 0.98, 9.1, 1.01, 0.96, 1.02, 9.0, 0.99};
  EXPECT_THAT(find_outliers(distances), UnorderedElementsAre(1, 4, 8));
  distances[1] = distances[4] = distances[8] = 1.05;
  EXPECT_THAT(find_outliers(distances), IsEmpty());
  EXPECT_THAT(find_outliers(std::vector(9, 0.0)), IsEmpty());
}

TEST(Spacing, IsTheSameInEveryUnit) {
  const double theta = std::asin(0.5 / (2 * 2.5));
  for (const auto& [name, units, x] :
       std::vector<std::tuple<const char*, const char*, double>>{{"q", "1/nm", 20 * M_PI / 2.5},
                                                                 {"q", "1/angstrom", 2 * M_PI / 2.5},
                                                                 {"2theta", "rad", 2 * theta},
                                                                 {"2theta", "degrees", theta * 360 / M_PI},
                                                                 {"d", "nm", 0.25},
                                                                 {"d*2", "1/nm^2", 16}}) {
    const Spacing spacing(name, units, 0.5);
    EXPECT_NEAR(spacing.at(x), 2.5, 1e-12) << units;
    EXPECT_NEAR(spacing.error_at(x, 1e-6), std::abs(spacing.at(x + 5e-7) - spacing.at(x - 5e-7)), 1e-13)
        << units;
  }
  EXPECT_TRUE(std::isnan(Spacing("r", "mm", 0.5).at(3)));
}

TEST(Strain, NeedsSectorsAroundMuchOfTheRing) {
  const std::vector<double> chi = even(-175 * M_PI / 180, 175 * M_PI / 180, 36);
  const auto strain_of = [&](Index count, Index step) {
    std::vector<double> spacings(36, missing);
    for (Index i = 0; i < count; ++i) spacings[i * step] = 2.002;
    return StrainFitter(chi, 2, 0.4).fit(spacings, ones).tensor[0];
  };
  EXPECT_NEAR(strain_of(6, 6), 1e-3 / 0.99, 1e-12);
  EXPECT_NEAR(strain_of(18, 1), 1e-3 / 0.99, 1e-12);
  EXPECT_TRUE(std::isnan(strain_of(5, 7)));
  EXPECT_TRUE(std::isnan(strain_of(9, 1)));
}

TEST(Strain, IsZeroForACircleThatIsSeenFromBesideItsCentre) {
  const std::vector<double> chi = even(-179 * M_PI / 180, 179 * M_PI / 180, 180);
  std::vector<double> spacings(180, missing);
  for (Index i = 0; i < 130; ++i) {
    const double across = 0.01 * std::sin(chi[i] - 1);
    spacings[i] = 2 / (0.01 * std::cos(chi[i] - 1) + std::sqrt(1 - across * across));
  }
  for (const double strain : StrainFitter(chi, 2, 0.1).fit(spacings, std::vector(180, 1.0)).tensor)
    EXPECT_NEAR(strain, 0, 1e-6);
}

TEST(Settings, ReadBackAsWrittenAndRefuseTheRest) {
  EXPECT_EQ(text_of(parse_fit(" a_1 = -1 : 2.50 : 2, 1e-1")), "a_1=-1:2.5:2,0.1");
  EXPECT_EQ(text_of(parse_baseline("arPLS:1e3")), "arpls:1000");
  for (const char* text : {"", "1:2", "=1:2", "a", "a=1", "a=2:1", "a=1:inf", "a/b=1:2", "..=1:2",
                           "a=1:2:", "a=1:2:3", "a=1:3:2,2", "a=1:2:1:2"}) {
    EXPECT_THROW(parse_fit(text), Refused) << text;
  }
  for (const char* text : {"", "snip", "snip:0", "snip:1.5", "arpls:0", "arpls:nan", "als:3"}) {
    EXPECT_THROW(parse_baseline(text), Refused) << text;
  }
}

TEST(RowSteps, GiveTheSameBitsOnEveryCpuAndInAnyCompany) {
  constexpr Index sectors = 9;
  constexpr Index count = 3;
  const Settings settings{0.5,
                          parse_baseline("arpls:1e5"),
                          {parse_window("w=9.5:10.5")},
                          {parse_fit("a=9:11"), parse_fit("b=9:11:10.1,9.5")},
                          {parse_strain("a=6.28")}};
  RowLayout layout{{{0, "I", PixelType::f32, {sectors, 60}, 0},
                    {0, "I_errors", PixelType::f32, {sectors, 60}, sectors * 240}},
                   sectors * 480};
  const Pattern pattern{0,
                        {{"chi", "degrees", even(-160, 160, sectors)}, {"q", "1/nm", sixty}},
                        0,
                        1,
                        {std::vector(sectors * 60, 0.3F)},
                        {std::vector(sectors * 60, 20.0), std::vector(sectors * 60, 4.0)}};
  RowSteps steps(settings, pattern, layout);
  Bytes input(count * layout.row_bytes, std::byte{0xff});  // The last row stays NaN.
  std::mt19937 random(3);
  const std::vector<double> means = on_a_line(sixty, {{10.02, 0.2, 300, 0.3}});
  for (Index row = 0; row + 1 < count; ++row) {
    auto* const values = reinterpret_cast<float*>(&input[row * layout.row_bytes]);
    for (Index i = 0; i < sectors * 60; ++i) {
      values[i] = static_cast<float>(std::poisson_distribution<int>(means[i % 60])(random));
      values[sectors * 60 + i] = std::sqrt(values[i]);
    }
  }
  Bytes together = input;
  steps.apply(together, layout.row_bytes);
  const RowField& exx = layout.columns[layout.columns.size() - 7];
  ASSERT_EQ(exx.name, "strain/a/exx");
  EXPECT_NEAR(*reinterpret_cast<const double*>(&together[exx.offset]), 20 * M_PI / 10.02 / 6.28 - 1, 5e-4);
  test::for_each_target([&](const char* target) {
    Bytes alone = input;
    for (Index row = 0; row < count; ++row) {
      steps.apply(std::span(alone).subspan(row * layout.row_bytes, layout.row_bytes), layout.row_bytes);
    }
    EXPECT_TRUE(alone == together) << target;
  });
}

}  // namespace
}  // namespace ringfold::steps
