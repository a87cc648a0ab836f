// The matrix, kept once for each NUMA domain in an MPI shared window.
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <set>

#include "base/checksum.hpp"
#include "mpi/mpi_team.hpp"

namespace ringfold::mpi {
namespace {

constexpr Index page_bytes = 4096;
constexpr Index cache_line_bytes = 64;

Index padded(Index bytes) { return ceil_div(bytes, cache_line_bytes) * cache_line_bytes; }

Index copy_bytes(const std::vector<Index>& sizes) {
  Index total = page_bytes;  // A window starts at no particular boundary.
  for (const Index size : sizes) total += padded(size);
  return total;
}

/// A window is a file. If it does not fit, one rank gets an error and the others hang, so ask first.
bool window_fits(Index bytes) {
  const Index needed = bytes + (Index{16} << 20);  // MPI's own queues grow in the same place.
  const char* chosen = std::getenv("OMPI_MCA_osc_sm_backing_directory");
  struct statvfs disk {};
  if (statvfs(chosen ? chosen : "/dev/shm", &disk) != 0) return false;
  rlimit file_size{};
  getrlimit(RLIMIT_FSIZE, &file_size);
  return static_cast<rlim_t>(needed) <= std::min<rlim_t>(disk.f_bavail * disk.f_frsize, file_size.rlim_cur);
}

/// A fact about each block, from the rank that made it. `fact` gives zero for the empty blocks of the others.
template <class Fact>
auto from_makers(MpiTeam& node, const std::vector<Bytes>& owned, Fact fact) {
  std::vector<std::invoke_result_t<Fact, Bytes>> facts(owned.size());
  std::transform(owned.begin(), owned.end(), facts.begin(), fact);
  const auto lists = node.gather(facts);
  for (std::size_t rank = 1; rank < lists.size(); ++rank)
    std::transform(facts.begin(), facts.end(), lists[rank].begin(), facts.begin(), std::plus<>());
  node.broadcast(facts);
  return facts;
}

void expect_equal_nodes(MpiTeam& team, const std::vector<std::uint64_t>& checksums) {
  const auto sums = team.gather(checksum(std::as_bytes(std::span(checksums))));
  team.from_root([&] {
    const auto other =
        std::find_if(sums.begin(), sums.end(), [&](std::uint64_t sum) { return sum != sums[0]; });
    if (other == sums.end()) return;
    throw Failed(
        "{} built another matrix than {}, so their results would differ. Run on nodes with the same build, "
        "the same system libraries and the same kind of CPU",
        team.name_of(static_cast<int>(other - sums.begin())), team.name_of(0));
  });
}

int first_of_domain(const std::vector<int>& domains, int rank) {
  return static_cast<int>(std::find(domains.begin(), domains.end(), domains[rank]) - domains.begin());
}

/// Null on all ranks where MPI has no shared windows, as with OMPI_MCA_osc=ucx.
MPI_Win open_window(MpiTeam& node, Index own_bytes) {
  MPI_Win window = MPI_WIN_NULL;
  int status = MPI_SUCCESS;
  node.within_timeout("the matrix was being shared", [&] {
    void* base = nullptr;
    MPI_Comm_set_errhandler(node.native(), MPI_ERRORS_RETURN);
    status = MPI_Win_allocate_shared(own_bytes, 1, MPI_INFO_NULL, node.native(), &base, &window);
    MPI_Comm_set_errhandler(node.native(), MPI_ERRORS_ARE_FATAL);
  });
  // A window that only some ranks have cannot be freed, and so it stays.
  const auto statuses = node.all_gather(status);
  return std::count(statuses.begin(), statuses.end(), MPI_SUCCESS) == node.size() ? window : MPI_WIN_NULL;
}

// A page lies in the domain of the rank that first writes to it, so only a domain's own ranks fill its copy.
void fill_window(MpiTeam& node, MPI_Win window, std::vector<Bytes>& owned, const std::vector<Index>& sizes,
                 const std::vector<int>& domains, std::vector<ByteView>& blocks) {
  const int me = node.rank();
  const auto copy_used_by = [&](int rank) {
    MPI_Aint length = 0;
    int unit = 0;
    void* start = nullptr;
    MPI_Win_shared_query(window, first_of_domain(domains, rank), &length, &unit, &start);
    auto space = static_cast<std::size_t>(length);
    return static_cast<std::byte*>(std::align(page_bytes, 0, start, space));
  };
  const auto publish = [&] {
    MPI_Win_sync(window);
    node.barrier();
    MPI_Win_sync(window);
  };

  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  std::byte* const copy = copy_used_by(me);
  std::vector<Index> offsets(sizes.size());
  std::transform_exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), Index{0}, std::plus<>(), padded);
  for (std::size_t block = 0; block < sizes.size(); ++block) {
    const Bytes mine = std::move(owned[block]);
    std::copy(mine.begin(), mine.end(), copy + offsets[block]);
    blocks.emplace_back(copy + offsets[block], sizes[block]);
  }
  publish();

  const Index neighbours = std::count(domains.begin(), domains.end(), domains[me]);
  const Index my_turn = std::count(domains.begin(), domains.begin() + me, domains[me]);
  Index turn = 0;
  for (Index block = 0; block < std::ssize(sizes); ++block) {
    const int maker = node.maker_of(block);
    if (domains[maker] == domains[me] || turn++ % neighbours != my_turn) continue;
    std::copy_n(copy_used_by(maker) + offsets[block], sizes[block], copy + offsets[block]);
  }
  publish();
  MPI_Win_unlock_all(window);
}

}  // namespace

job::SharedBlocks MpiTeam::share(Index count, const job::MakeBlock& make, Index room) {
  const std::shared_ptr<MpiTeam> local = node();
  const auto owned = std::make_shared<std::vector<Bytes>>(count);
  // The room is the host's, and MPI may have made several groups of its ranks, which each hold all blocks.
  const auto leaders = host()->all_gather(int{local->is_root()});
  const Index groups = std::max(1, std::accumulate(leaders.begin(), leaders.end(), 0));
  together([&] { local->make_own_blocks(*owned, make, room, groups); });
  if (local->size() < size()) {
    const auto own_checksum = [](const Bytes& block) { return block.empty() ? 0 : checksum(block); };
    expect_equal_nodes(*this, from_makers(*local, *owned, own_checksum));
  }

  const auto sizes = from_makers(*local, *owned, [](const Bytes& block) { return Index{std::ssize(block)}; });
  const auto domains = local->all_gather(location().numa);
  const Index copies = std::ssize(std::set(domains.begin(), domains.end()));
  MPI_Win window = MPI_WIN_NULL;
  together([&] { expect_room(groups * copies * copy_bytes(sizes), room); });
  if (local->size() > 1 && local->from_root([&] { return window_fits(groups * copies * copy_bytes(sizes)); }))
    window =
        open_window(*local, first_of_domain(domains, local->rank()) == local->rank() ? copy_bytes(sizes) : 0);
  const bool shares = window != MPI_WIN_NULL;
  together([&] {
    if (!shares) expect_room(std::ssize(leaders) * copy_bytes(sizes), room);
  });

  job::SharedBlocks shared{.blocks = {}, .storage = owned, .private_copies = !shares && leaders.size() > 1};
  if (!shares) {
    for (Index block = 0; block < count; ++block)
      local->broadcast_bytes((*owned)[block], local->maker_of(block));
    shared.blocks.assign(owned->begin(), owned->end());
    return shared;
  }
  local->within_timeout("the matrix was being shared",
                        [&] { fill_window(*local, window, *owned, sizes, domains, shared.blocks); });
  shared.release = [local, window]() mutable {
    if (process().ranks_abandoned) return;
    local->barrier();
    MPI_Win_free(&window);
  };
  return shared;
}

}  // namespace ringfold::mpi
