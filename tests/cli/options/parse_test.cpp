#include "cli/options/shared_options.hpp"

#include <gtest/gtest.h>

namespace ringfold::cli {
namespace {

using Words = std::vector<std::string>;

Arguments parse(const Words& words) {
  return parse_arguments({{"output,o", "F.h5|F.zarr", ""},
                          {"azimuth-range", "A:B", ""},
                          {"split", "full|bbox|no", ""},
                          {"mask", "FILE", "", {}, Option::repeatable},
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
  EXPECT_EQ(arguments.operands, (Words{"b.h5", "a.h5"}));
  EXPECT_EQ(arguments.options,
            (NamedTexts{{"mask", "2"}, {"overwrite", ""}, {"output", "x"}, {"mask", "1"}}));
}

TEST(Parse, TakesNegativeValuesAfterASpaceOrAnEqualsSign) {
  for (const std::string value : {"-170:-10", "-.5:3", "-inf:0"}) {
    EXPECT_EQ(parse({"--azimuth-range", value}).options.at(0).second, value);
    EXPECT_EQ(parse({"--azimuth-range=" + value}).options.at(0).second, value);
  }
}

TEST(Parse, TakesAnyWordAsAnOperandAfterTwoDashes) {
  EXPECT_EQ(parse({"--", "--mask", "-o"}).operands, (Words{"--mask", "-o"}));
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

TEST(Options, MemoryIsInMebibytesUnlessItSaysOtherwise) {
  const auto bytes = [](const char* text) {
    Input input;
    apply_options(reading_options(input), {{}, {{"read-memory", "1"}, {"read-memory", text}}});
    return input.memory_bytes;
  };
  EXPECT_EQ(bytes("3"), 3 << 20);
  EXPECT_EQ(bytes("1.5 GiB"), 3 << 29);
  EXPECT_EQ(bytes("64k"), 64 << 10);
  for (const char* text : {"", "0", "-1", "nan", "1e30", "2 gallons"})
    EXPECT_THROW(bytes(text), Refused) << text;
}

}  // namespace
}  // namespace ringfold::cli
