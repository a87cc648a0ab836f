#include "io/formats/inputs.hpp"

#include <gtest/gtest.h>

#include "io/frames/stack.hpp"

namespace ringfold::io {
namespace {

using Frames = std::vector<Index>;

Frames chosen(const std::string& text, Index frames) {
  return Selection(parse_slices(text, "--frames"), frames).list();
}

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
  EXPECT_EQ(chosen(":", 3), (Frames{0, 1, 2}));
  EXPECT_EQ(chosen("1:100:4", 10), (Frames{1, 5, 9}));
  EXPECT_EQ(chosen("-2:", 10), (Frames{8, 9}));
  EXPECT_EQ(chosen("-100:-8", 10), (Frames{0, 1}));
  EXPECT_EQ(chosen("::-4", 10), (Frames{9, 5, 1}));
  EXPECT_EQ(chosen("2:-100:-1", 10), (Frames{2, 1, 0}));
  EXPECT_EQ(chosen("::9223372036854775807", 10), (Frames{0}));
  EXPECT_EQ(chosen("-1", 10), (Frames{9}));
  EXPECT_EQ(chosen("7:,0:2,4", 10), (Frames{7, 8, 9, 0, 1, 4}));
  for (const char* text : {"", "10", "-11", "5:5", "::0", "1:2:3:4", "a:b", "1.5", "1,", "0:5,4:7"}) {
    EXPECT_THROW(chosen(text, 10), Refused) << text;
  }
}

}  // namespace
}  // namespace ringfold::io
