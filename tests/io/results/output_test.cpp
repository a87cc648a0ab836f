#include "io/results/output.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <random>

#include "base/file.hpp"
#include "io/h5/read.hpp"
#include "io/results/folder.hpp"
#include "io/results/row_set.hpp"
#include "io/results/row_writer.hpp"
#include "io/results/status.hpp"

namespace ringfold::results {
namespace {

constexpr Index bins = 3;

struct Row {
  std::array<float, bins + 1> intensity{};  // The last is padding.
  std::array<double, bins> sum{};
};

double expected(Index row, Index bin) { return 100.0 * row + bin + 0.5; }

Description describe(Index rows, const std::string& npt = "3") {
  Description description;
  description.rows = rows;
  description.layout = {{{0, "I", PixelType::f32, {bins}, 0}, {0, "sum_signal", PixelType::f64, {bins}, 16}},
                        sizeof(Row)};
  description.patterns.emplace_back().axes = {{"radial_axis", "q", "1/nm", {1, 2, 3}, {}}};
  description.identity = {{"nbpt_rad", npt}};
  description.files = {"stack.h5"};
  description.origins = {{0, 0, 1, rows}};
  return description;
}

void write_rows(const Target& target, int rank, const std::vector<Index>& numbers,
                RowStatus status = RowStatus::good) {
  std::vector<RowLabel> labels;
  std::vector<Row> rows;
  for (const Index number : numbers) {
    labels.push_back({number, status});
    Row& row = rows.emplace_back();
    for (Index bin = 0; bin < bins; ++bin) {
      row.intensity.at(bin) = static_cast<float>(expected(number, bin));
      row.sum.at(bin) = -expected(number, bin);
    }
  }
  RowWriter writer(target, rank, 1);
  writer.write(labels, std::as_bytes(std::span(rows)));
  writer.close();
}

std::vector<Index> numbers_in(const std::vector<Range>& ranges) {
  std::vector<Index> numbers;
  for (const Range range : ranges) {
    for (Index row = range.begin; row < range.end; ++row) numbers.push_back(row);
  }
  return numbers;
}

template <class Call>
std::string error_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

class Sink : public testing::TestWithParam<WriteMode> {
 protected:
  void SetUp() override {
    folder_ = std::filesystem::temp_directory_path() / "ringfold-sink-XXXXXX";
    ASSERT_NE(::mkdtemp(folder_.data()), nullptr);
    path_ = folder_ + "/100% out.h5";
  }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  Output open(const Description& description, bool resume = false, bool overwrite = false) const {
    return Output(path_, description, {GetParam(), resume, overwrite});
  }
  std::vector<double> read(const std::string& dataset) const {
    return h5::read_numbers(h5::open(h5::open_file(path_), dataset));
  }
  void run_to_the_end(const Description& description, bool resume = false, bool overwrite = false) const {
    Output output = open(description, resume, overwrite);
    write_rows(output.target(), 0, numbers_in(output.rows_left()));
    output.merge();
  }
  void expect_whole(Index rows) const {
    const std::vector<double> intensity = read("/entry/data/I");
    const std::vector<double> sum = read("/entry/data/sum_signal");
    ASSERT_EQ(std::ssize(intensity), rows * bins);
    for (Index index = 0; index < rows * bins; ++index) {
      ASSERT_EQ(intensity[index], expected(index / bins, index % bins));
      ASSERT_EQ(sum[index], -expected(index / bins, index % bins));
    }
    EXPECT_EQ(read("/entry/frames/status"), std::vector<double>(rows, 0));
  }

  std::string folder_;
  std::string path_;
};

TEST_P(Sink, RowsInAnyOrderAndTwiceOverSeveralJobsMakeOneResult) {
  std::mt19937 random(5);
  for (int trial = 0; trial < 10; ++trial) {
    const Index rows = 1 + random() % 200;
    for (int job = 0; job < 3; ++job) {
      Output output = open(describe(rows), job > 0, job == 0);
      std::vector<Index> left = numbers_in(output.rows_left());
      for (int rank = 0; rank < 2; ++rank) {
        std::shuffle(left.begin() + std::ssize(left) / 2, left.end(), random);
        write_rows(output.target(), rank, {left.end() - std::ssize(left) * (2 + rank) / 4, left.end()});
      }
      const MergePlan plan = output.begin_merge();
      if (!plan.subfiles.empty()) merge_subfile(output.target(), plan.subfiles[0]);
    }
    run_to_the_end(describe(rows), true);
    expect_whole(rows);
    EXPECT_EQ(file_exists(folder_of(path_)), GetParam() == WriteMode::virtual_dataset);
  }
}

TEST_P(Sink, AGoodRowWinsOverASkippedOne) {
  Output output = open(describe(3));
  write_rows(output.target(), 0, {1, 2}, RowStatus::unreadable);
  write_rows(output.target(), 1, {0, 1});
  EXPECT_EQ(output.merge().skipped, 1);
  EXPECT_EQ(read("/entry/frames/status"), (std::vector<double>{0, 0, 3}));
  EXPECT_EQ(read("/entry/data/I")[bins], expected(1, 0));
  EXPECT_TRUE(std::isnan(read("/entry/data/I")[2 * bins]));
  EXPECT_TRUE(std::isnan(read("/entry/data/sum_signal")[2 * bins]));
  EXPECT_EQ(open(describe(3), true).summary().skipped, 1);
}

TEST_P(Sink, ADamagedRowIsNamedByTheMergeAndRedoneByAResume) {
  {
    Output output = open(describe(5));
    write_rows(output.target(), 0, {0, 1, 2, 3});
    File file(folder_of(path_) + "/" + list_subfiles(output.target(), false).at(0), File::Mode::update);
    const Bytes bytes = file.read(0, file.size());
    const double value = -expected(1, 2);
    const ByteView wanted = std::as_bytes(std::span(&value, 1));
    file.write(std::search(bytes.begin(), bytes.end(), wanted.begin(), wanted.end()) - bytes.begin(),
               Bytes{std::byte{1}});
  }
  EXPECT_EQ(run_status(path_).done, 4);
  EXPECT_NE(error_of([&] { Output(path_).merge(); }).find("2 of 5 frames are missing or damaged (1, 4)"),
            std::string::npos);
  EXPECT_EQ(open(describe(5), true).rows_left(), (std::vector<Range>{{1, 2}, {4, 5}}));
  run_to_the_end(describe(5), true);
  expect_whole(5);
}

TEST_P(Sink, ADamagedUnfinishedResultIsLaidOutAgainAndTheSubfilesStillCount) {
  {
    Output output = open(describe(5));
    write_rows(output.target(), 0, {0, 1, 2});
    File(output.target().unfinished_path(), File::Mode::update).resize(100);
  }
  EXPECT_THROW(open(describe(5, "4"), true), Refused);
  EXPECT_EQ(open(describe(5), true).rows_left(), (std::vector<Range>{{3, 5}}));
  run_to_the_end(describe(5), true);
  expect_whole(5);
}

TEST_P(Sink, TheOldResultStaysUntilTheNewOneIsWhole) {
  run_to_the_end(describe(4));
  EXPECT_THROW(open(describe(4)), Refused);
  for (const Index rows : {4, 6}) {
    Output output = open(describe(rows), false, true);
    write_rows(output.target(), 0, {0, 1});
    output.suspend();
    expect_whole(4);
  }
  run_to_the_end(describe(6), true);
  expect_whole(6);
}

TEST_P(Sink, ARefusalNamesWhatChanged) {
  run_to_the_end(describe(4));
  EXPECT_NE(error_of([&] { open(describe(4, "7"), true); }).find("(--npt) was 3 and is now 7"),
            std::string::npos);
  EXPECT_TRUE(open(describe(4), true).finished());
  EXPECT_EQ(check_output(path_, describe(4, "7"), {GetParam(), true, true}), OutputState::changed);
}

TEST_P(Sink, ASecondJobIsRefusedAndARunWithoutRowsLeavesNoTrace) {
  {
    const Output first = open(describe(4));
    EXPECT_EQ(run_status(path_).state, "running");
    EXPECT_NE(error_of([&] { open(describe(4), true, true); }).find("another job"), std::string::npos);
  }
  EXPECT_TRUE(list_directory(folder_).empty());
}

TEST_P(Sink, TheMapHoldsEachRowAtItsPointOfTheScan) {
  for (const auto& shape : {std::vector<Index>{7}, {4, 3}, {3, 4}, {2, 3, 2}, {3, 1, 2}}) {
    const Index points = std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies<>());
    for (const Index rows : {points, points - 1, points / 2}) {
      for (const bool zigzag : {false, true}) {
        Description description = describe(rows);
        description.scan = {shape, zigzag, {}};
        run_to_the_end(description, false, true);
        std::vector<Index> order(points);
        std::iota(order.begin(), order.end(), 0);
        for (Index first = shape.back(); zigzag && first < points; first += 2 * shape.back()) {
          std::reverse(order.begin() + first, order.begin() + first + shape.back());
        }
        const std::vector<double> map = read("/entry/map/I");
        for (Index point = 0; point < points; ++point) {
          const double found = map.at(point * bins + 1);
          ASSERT_TRUE(order[point] < rows ? found == expected(order[point], 1) : std::isnan(found))
              << "point " << point << " of " << points << ", " << rows << " rows, zigzag " << zigzag;
        }
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Modes, Sink, testing::Values(WriteMode::subfiles, WriteMode::virtual_dataset));

TEST(RowsText, ShowsRangesWithBothEndsAndCountsTheRest) {
  EXPECT_EQ(rows_text(std::vector<Range>{{3, 4}, {16, 32}}), "3, 16-31");
  std::vector<Range> many;
  for (Index first = 0; first < 230; first += 10) many.push_back({first, first + 2});
  EXPECT_TRUE(rows_text(many).ends_with("190-191 and 6 more"));
}

}  // namespace
}  // namespace ringfold::results
