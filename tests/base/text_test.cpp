#include "base/text.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

#include "base/json_value.hpp"

namespace ringfold {
namespace {

using namespace std::string_view_literals;

template <class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const Refused& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Text, MarksAndLineEndsAreRemoved) {
  EXPECT_EQ(clean_text("\xEF\xBB\xBFx\r\ny\rz\r"), "x\ny\nz\n");
  EXPECT_EQ(clean_text("\xFF\xFEx\0\r\0\n\0\xC5\0\x2B\x21"sv), "x\n\u00C5\u212B");
  EXPECT_EQ(clean_text("\xFE\xFF\xD8\x35\xDF\x03"sv), "\U0001D703");
}

TEST(Text, ANumberIsTheWholeText) {
  EXPECT_EQ(to_number(" +1.5E-3\t"), 1.5e-3);
  for (const char* text : {"", "1.5 mm", "+-1", "0x10", "1e999"}) EXPECT_FALSE(to_number(text)) << text;
  EXPECT_FALSE(to_integer("1.0"));
  EXPECT_EQ(refusal_of([] { parse_number("0,25", "Distance"); }),
            "Distance: '0,25' has a decimal comma; write 0.25");
}

TEST(Text, AWholeNumberMayEndInPointZero) {
  EXPECT_EQ(parse_integer(" 1000.0 ", "--npt"), 1000);
  for (const char* text : {"1.000", "1.5", ".0"}) EXPECT_THROW(parse_integer(text, "--npt"), Refused) << text;
}

TEST(Text, NumbersReadBackExactly) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    const auto value = std::bit_cast<double>(random());
    if (std::isfinite(value)) {
      EXPECT_EQ(to_number(number_text(value)), value);
    }
  }
}

TEST(JsonValue, TakesPythonsInfinityButLeavesTextAlone) {
  const auto value = JsonValue::parse(R"({"Range": [-Infinity, "2.5"], "note": "a \" NaN"})", "a.json");
  EXPECT_EQ(value.at("range").pair()[0].number(), -HUGE_VAL);
  EXPECT_EQ(value.at("range").pair()[1].number(), 2.5);
  EXPECT_EQ(value.at("note").text(), "a \" NaN");
}

TEST(JsonValue, AnErrorNamesThePlaceAndTheCause) {
  const auto value = JsonValue::parse(R"({"outputs": [{"bins": 1.5}]})", "a.json");
  EXPECT_EQ(refusal_of([&] { value.at("outputs").list()[0].at("bins").integer(); }),
            "a.json: outputs[0].bins: expected a whole number, found '1.5'");
  EXPECT_NE(refusal_of([] { JsonValue::parse(R"({"dist": 0,15})", "a"); }).find("decimal comma"),
            std::string::npos);
  EXPECT_NE(refusal_of([] { JsonValue::parse(std::string(100000, '['), "a"); }).find("levels"),
            std::string::npos);
}

}  // namespace
}  // namespace ringfold
