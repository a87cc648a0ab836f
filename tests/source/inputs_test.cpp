#include "source/inputs.hpp"

#include <gtest/gtest.h>

#include "source/source.hpp"

namespace ringfold::source {
namespace {

using Frames = std::vector<Index>;

TEST(Inputs, NaturalOrderComparesNumbersOfAnyLength) {
  const std::vector<std::string> names{"a",
                                       "f",
                                       "f_01",
                                       "f_1",
                                       "f_1a",
                                       "f_9",
                                       "f_10",
                                       "f_99999999999999999999998",
                                       "f_99999999999999999999999",
                                       "f_a"};
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (std::size_t j = 0; j < names.size(); ++j)
      EXPECT_EQ(natural_less(names[i], names[j]), i < j) << names[i] << " " << names[j];
  }
}

TEST(Inputs, SlicesAreThoseOfPython) {
  EXPECT_EQ(parse_slice(":", 3).list(), (Frames{0, 1, 2}));
  EXPECT_EQ(parse_slice("1:100:4", 10).list(), (Frames{1, 5, 9}));
  EXPECT_EQ(parse_slice("-2:", 10).list(), (Frames{8, 9}));
  EXPECT_EQ(parse_slice("-100:-8", 10).list(), (Frames{0, 1}));
  EXPECT_EQ(parse_slice("::-4", 10).list(), (Frames{9, 5, 1}));
  EXPECT_EQ(parse_slice("2:-100:-1", 10).list(), (Frames{2, 1, 0}));
  EXPECT_EQ(parse_slice("::9223372036854775807", 10).list(), (Frames{0}));
  EXPECT_EQ(parse_slice("-1", 10).list(), (Frames{9}));
  for (const char* text : {"", "10", "-11", "5:5", "::0", "1:2:3:4", "a:b", "1.5", "1,2"}) {
    EXPECT_THROW(parse_slice(text, 10), Refused) << text;
  }
}

TEST(Inputs, MemoryIsInMebibytesUnlessItSaysOtherwise) {
  const auto bytes = [](const char* text) {
    return read_options({{}, {{"read-memory", text}}}).memory_bytes;
  };
  EXPECT_EQ(bytes("3"), 3 << 20);
  EXPECT_EQ(bytes("1.5 GiB"), 3 << 29);
  EXPECT_EQ(bytes("64k"), 64 << 10);
  for (const char* text : {"", "0", "-1", "nan", "1e30", "2 gallons"})
    EXPECT_THROW(bytes(text), Refused) << text;
}

}  // namespace
}  // namespace ringfold::source
