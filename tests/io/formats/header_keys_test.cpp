#include <gtest/gtest.h>

#include <filesystem>

#include "base/file.hpp"
#include "io/formats/inputs.hpp"

namespace ringfold::io {
namespace {

std::vector<HeaderKeys> headers_of(const std::string& path) { return format_of(path, {}).header_keys(path); }

TEST(HeaderKeys, EachImageFormatGivesThoseOfItsFile) {
  const std::string seeds = "tests/fuzz/seeds/";
  EXPECT_EQ(headers_of(seeds + "smv/raxis").at(0).text("raxis_compression_ratio"), "8");
  EXPECT_EQ(headers_of(seeds + "bruker/100").at(0).word("NEXP", 2), "32");
  EXPECT_EQ(headers_of(seeds + "mar345/packed").at(0).text("DATE"), "today");
  EXPECT_EQ(headers_of(seeds + "images/cbf_float").at(0).count("X-Binary-Size"), 144);
  EXPECT_TRUE(headers_of(seeds + "images/imagej").at(0).find("images"));
}

TEST(HeaderKeys, ACompressedFileGivesThoseOfItsContents) {
  const std::string path = testing::TempDir() + "header_keys.edf.gz";
  std::filesystem::copy_file("tests/fuzz/seeds/compressed/edf_gzip", path,
                             std::filesystem::copy_options::overwrite_existing);
  EXPECT_EQ(headers_of(path).at(0).text("Dummy"), "-1");
  remove_file(path);
}

TEST(HeaderKeys, EachEdfFrameHasItsOwnAndThoseOfTheGeneralBlock) {
  const std::string path = testing::TempDir() + "header_keys.edf";
  const std::string frame = "{\nDim_1 = 2 ;\nDim_2 = 1 ;\nDataType = UnsignedByte ;\n";
  replace_file(path, "{\nEDF_DataFormatVersion = 2.40 ;\nmon = 5 ;\n}\n" + frame + "}\nab" + frame +
                         "mon = 7 ;\n}\ncd");
  const auto headers = headers_of(path);
  remove_file(path);
  ASSERT_EQ(headers.size(), 2);
  EXPECT_EQ(headers[0].count("mon"), 5);
  EXPECT_EQ(headers[1].count("mon"), 7);
}

TEST(HeaderKeys, LinesOfAPilatusHeader) {
  const auto keys =
      HeaderKeys::of_lines("# Exposure_time 0.25 s\r\n# Detector: PILATUS 6M\r\n# Tau = 1e-9 s", "a");
  EXPECT_EQ(keys.word("Exposure_time", 0), "0.25");
  EXPECT_EQ(keys.text("Detector"), "PILATUS 6M");
  EXPECT_EQ(keys.text("Tau"), "1e-9 s");
}

}  // namespace
}  // namespace ringfold::io
