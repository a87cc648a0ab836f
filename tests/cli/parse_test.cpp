#include "cli/parse.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace ringfold::cli {
namespace {

using Words = std::vector<std::string>;

Arguments parse(const Words& words) {
  return parse_arguments({{"output,o", "F.h5|F.zarr", ""},
                          {"azimuth-range", "A:B", ""},
                          {"split", "full|bbox|no", ""},
                          {"mask", "FILE", "", Option::Kind::path, true},
                          {"overwrite", "", ""}},
                         words);
}

std::string refusal(const Words& words) {
  try {
    parse(words);
  } catch (const Refused& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Parse, KeepsOperandsAndRepeatedOptionsInOrder) {
  const auto arguments = parse({"b.h5", "--mask", "2", "--overwrite", "a.h5", "-o", "x", "--mask=1"});
  EXPECT_EQ(arguments.positional, (Words{"b.h5", "a.h5"}));
  EXPECT_EQ(arguments.all("mask"), (Words{"2", "1"}));
  EXPECT_EQ(arguments.last("output"), "x");
  EXPECT_TRUE(arguments.has("overwrite"));
  EXPECT_FALSE(arguments.has("split"));
}

TEST(Parse, TakesNegativeValuesAfterASpaceOrAnEqualsSign) {
  for (const std::string value : {"-170:-10", "-.5:3", "-inf:0"}) {
    EXPECT_EQ(parse({"--azimuth-range", value}).last("azimuth-range"), value);
    EXPECT_EQ(parse({"--azimuth-range=" + value}).last("azimuth-range"), value);
  }
}

TEST(Parse, TakesAnyWordAsAnOperandAfterTwoDashes) {
  EXPECT_EQ(parse({"--", "--mask", "-o"}).positional, (Words{"--mask", "-o"}));
}

TEST(Parse, SuggestsButNeverGuesses) {
  EXPECT_EQ(refusal({"--over"}), "there is no option --over; did you mean --overwrite?");
  EXPECT_EQ(refusal({"--maks", "m"}), "there is no option --maks; did you mean --mask?");
  EXPECT_EQ(refusal({"--azimuth_range=1:2"}),
            "there is no option --azimuth_range; did you mean --azimuth-range?");
  EXPECT_EQ(refusal({"--banana"}), "there is no option --banana");
  EXPECT_EQ(refusal({"--split", "BBox"}), "--split takes full|bbox|no, not 'BBox'; did you mean bbox?");
  EXPECT_EQ(refusal({"-mask", "m"}), "there is no option -mask; long names take two dashes");
}

TEST(Parse, RefusesAMissingOrSurplusValue) {
  for (const Words& words : {Words{"--mask"}, {"--mask="}, {"-o", "--overwrite"}, {"--overwrite=no"}}) {
    EXPECT_NE(refusal(words), "accepted") << words.back();
  }
}

}  // namespace
}  // namespace ringfold::cli
