#include "job/convert/hdf5_chunks.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "io/h5/write.hpp"
#include "job/team/threads.hpp"

namespace ringfold::convert {
namespace {

class SharedFile : public testing::Test {
 protected:
  void TearDown() override { remove_file(path); }

  const std::string path = fmt::format("{}/ringfold-chunks-{}.h5", testing::TempDir(), getpid());
};

TEST_F(SharedFile, ChunksBeyondTheBudgetWaitOnTheDisk) {
  File(path, File::Mode::create).close();
  HeldChunks held(path, 0, 1);
  std::vector<Index> tickets;
  for (const int value : {1, 2, 3}) tickets.push_back(held.hold(Bytes(3, std::byte(value)), {1, 2}));
  held.write(tickets[2], std::array<Index, 2>{0, 4});
  held.write(tickets[0], std::array<Index, 2>{1, 2});
  held.write(tickets[1], std::array<Index, 2>{8, 6});
  held.close();
  const std::array<char, 9> expected{3, 1, 1, 1, 3, 3, 2, 2, 2};
  EXPECT_EQ(std::memcmp(File(path).read(0, 9).data(), expected.data(), 9), 0);
  EXPECT_FALSE(file_exists(path + "-held-0"));
}

TEST_F(SharedFile, TasksEndInAnyOrderAndARankMayWriteThroughTheRoot) {
  const StackFile file{
      .path = path, .shape = {3, 1, 2}, .chunk_shape = {1, 1, 2}, .type = PixelType::u8, .chain = {}};
  h5::create_file(path, [&](hid_t root) {
    const h5::Handle properties = h5::dataset_properties();
    H5Pset_chunk(properties, 3, std::array<hsize_t, 3>{1, 1, 2}.data());
    h5::create_dataset(root, "data", file.type, file.shape, properties);
  });
  ChunkIndex index(file, path, "data");
  job::run_threads(3, [&](job::Team& team) {
    Hdf5Chunks chunks(team, path, team.is_root() ? &index : nullptr, team.rank() == 2);
    chunks.put(team.rank(), Bytes(2, std::byte(10 + team.rank())));
    const auto results = team.gather(chunks.end_task());
    for (Index rank = std::ssize(results) - 1; rank >= 0; --rank)
      chunks.collect({rank, rank + 1}, results[rank]);
    chunks.finish();
    if (!team.is_root()) return;
    EXPECT_EQ(chunks.written_by(1), (std::vector<Range>{{1, 2}}));
    EXPECT_TRUE(chunks.written_by(2).empty());
  });
  index.close();
  std::array<std::uint8_t, 6> found{};
  h5::update_file(path, [&](hid_t root) {
    const h5::Handle data(H5Dopen2(root, "data", H5P_DEFAULT));
    H5Dread(data, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, found.data());
  });
  EXPECT_EQ(found, (std::array<std::uint8_t, 6>{10, 10, 11, 11, 12, 12}));
}

}  // namespace
}  // namespace ringfold::convert
