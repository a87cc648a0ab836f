#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/error.hpp"
#include "cli/campaign/sharing.hpp"
#include "cli/campaign/table.hpp"

namespace ringfold::campaign {
namespace {

using Cells = std::vector<std::string>;

constexpr double frame = 4.5e6;

TEST(Table, ReadsQuotedCellsAndCountsTheirLines) {
  const auto table = parse_table("Name,Input\n\"a,\"\"b\"\"\nc\",x.h5\n\n007, y.h5 \n", "input");
  EXPECT_EQ(table.columns, (Cells{"name", "input"}));
  ASSERT_EQ(table.rows.size(), 2);
  EXPECT_EQ(table.rows[0].cells, (Cells{"a,\"b\"\nc", "x.h5"}));
  EXPECT_EQ(table.rows[1].cells, (Cells{"007", "y.h5"}));
  EXPECT_EQ(table.rows[1].line, 5);
}

TEST(Table, TakesItsSeparatorFromTheHeader) {
  for (const auto* text : {"May, day 2\n;;\ninput;npt azim\n# off\na,b;\n", "input\tnpt_azim\na,b\n"}) {
    const auto table = parse_table(text, "input");
    EXPECT_EQ(table.columns, (Cells{"input", "npt-azim"}));
    ASSERT_EQ(table.rows.size(), 1);
    EXPECT_EQ(table.rows[0].cells, (Cells{"a,b", ""}));
  }
}

TEST(Table, RefusesWhatItCouldOnlyGuessAt) {
  EXPECT_THROW(parse_table("input,empty\na.h5,0,5\n", "input"), Refused);
  EXPECT_THROW(parse_table("input\n\"a.h5\n", "input"), Refused);
  EXPECT_THROW(parse_table("a.h5\nb.h5\n", "input"), Refused);
}

TEST(Sharing, ManySmallDatasetsGoOneToARank) {
  const std::vector<double> work(200, 20 * frame);
  for (const int ranks : {1, 2, 64, 1024}) EXPECT_EQ(count_shared(work, ranks), 0) << ranks;
}

TEST(Sharing, ADatasetThatWouldOutlastTheRestGoesToAllRanks) {
  std::vector<double> work(100, 20 * frame);
  work[0] = work[1] = 50000 * frame;
  EXPECT_EQ(count_shared(work, 16), 2);
  EXPECT_EQ(count_shared(std::vector<double>(3, 50000 * frame), 64), 3);
}

TEST(Sharing, JobsGetEveryDatasetOnceAndDifferByAtMostTheLargest) {
  std::mt19937 random(1);
  std::vector<double> work(57);
  for (auto& amount : work) amount = std::uniform_real_distribution(1e12, 1e13)(random);
  std::vector<Index> seen;
  std::vector<double> loads;
  for (const auto& group : split_evenly(work, 5)) {
    loads.push_back(0);
    for (const Index index : group) loads.back() += work[index];
    seen.insert(seen.end(), group.begin(), group.end());
  }
  std::vector<Index> all(work.size());
  std::iota(all.begin(), all.end(), 0);
  std::sort(seen.begin(), seen.end());
  std::sort(loads.begin(), loads.end());
  EXPECT_EQ(seen, all);
  ASSERT_EQ(loads.size(), 5);
  EXPECT_LT(loads.back() - loads.front(), 1e13);
  EXPECT_EQ(split_evenly(std::vector<double>(2), 5).size(), 2);
}

}  // namespace
}  // namespace ringfold::campaign
