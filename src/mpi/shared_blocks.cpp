#include "mpi/shared_blocks.hpp"

#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <set>

#include "base/checksum.hpp"
#include "mpi/placement.hpp"
#include "mpi/runtime.hpp"
#include "mpi/session.hpp"
#include "mpi/signals.hpp"

namespace ringfold::mpi {
namespace {

constexpr Index page_bytes = 4096;
constexpr Index cache_line_bytes = 64;

/// Back and forth over the ranks, which evens out a cost that rises or falls along the blocks.
int maker_of(Index block, int ranks) {
  const int place = static_cast<int>(block % (2 * Index{ranks}));
  return place < ranks ? place : 2 * ranks - 1 - place;
}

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
auto from_makers(const Communicator& node, const std::vector<Bytes>& owned, Fact fact) {
  std::vector<std::invoke_result_t<Fact, Bytes>> facts(owned.size());
  std::transform(owned.begin(), owned.end(), facts.begin(), fact);
  const auto lists = node.gather(facts);
  for (std::size_t rank = 1; rank < lists.size(); ++rank) {
    std::transform(facts.begin(), facts.end(), lists[rank].begin(), facts.begin(), std::plus<>());
  }
  node.broadcast(facts);
  return facts;
}

void expect_room(Index bytes, Index room) {
  if (bytes <= room) return;
  throw Refused(
      "not enough memory on {}: the matrix needs about {} MB and {} MB is left; use fewer bins, --split no "
      "or fewer ranks on a node",
      location().host, bytes / 1'000'000, room / 1'000'000);
}

void expect_equal_nodes(const Communicator& ranks, const std::vector<std::uint64_t>& checksums) {
  const auto sums = ranks.gather(checksum(std::as_bytes(std::span(checksums))));
  ranks.from_root([&] {
    const auto other =
        std::find_if(sums.begin(), sums.end(), [&](std::uint64_t sum) { return sum != sums[0]; });
    if (other == sums.end()) return;
    throw Failed(
        "{} built another matrix than {}, so their results would differ. Run on nodes with the same build, "
        "the same system libraries and the same kind of CPU",
        ranks.name_of(static_cast<int>(other - sums.begin())), ranks.name_of(0));
  });
}

}  // namespace

SharedBlocks::SharedBlocks(const Communicator& ranks, Index count, const std::function<Bytes(Index)>& make,
                           Index room)
    : node_(ranks.node()), owned_(count) {
  ranks.together([&] { make_own(make, room); });
  if (node_.size() < ranks.size()) {
    const auto own_checksum = [](const Bytes& block) { return block.empty() ? 0 : checksum(block); };
    expect_equal_nodes(ranks, from_makers(node_, owned_, own_checksum));
  }

  const auto sizes = from_makers(node_, owned_, [](const Bytes& block) { return Index{std::ssize(block)}; });
  const auto domains = node_.all_gather(location().seat.numa);
  Index copies = std::ssize(std::set(domains.begin(), domains.end()));
  const bool alone = node_.size() == 1;
  short_of_shared_memory_ =
      !alone && !node_.from_root([&] { return window_fits(copies * copy_bytes(sizes)); });
  if (short_of_shared_memory_) copies = node_.size();
  ranks.together([&] { expect_room(copies * copy_bytes(sizes), room); });

  if (alone || short_of_shared_memory_) {
    copy_to_all();
  } else {
    share(sizes, domains);
  }
}

void SharedBlocks::make_own(const std::function<Bytes(Index)>& make, Index room) {
  const Index count = std::ssize(owned_);
  Index made = 0;
  Index bytes = 0;
  for (Index block = 0; block < count; ++block) {
    if (maker_of(block, node_.size()) != node_.rank()) continue;
    throw_if_stop_requested();
    owned_[block] = make(block);
    bytes += std::ssize(owned_[block]);
    ++made;
    // Blocks differ in size, so the forecast counts only where it is far out.
    const Index forecast = bytes / made * count;
    if (bytes * std::min<Index>(node_.size(), count) > room || forecast / 4 > room)
      expect_room(forecast, room);
  }
}

void SharedBlocks::copy_to_all() {
  for (Index block = 0; block < std::ssize(owned_); ++block) {
    node_.broadcast_bytes(owned_[block], maker_of(block, node_.size()));
  }
  blocks_.assign(owned_.begin(), owned_.end());
}

// A page lies in the domain of the rank that first writes to it, so only a domain's own ranks fill its copy.
void SharedBlocks::share(const std::vector<Index>& sizes, const std::vector<int>& domains) {
  const auto first_of_domain = [&](int rank) {
    return static_cast<int>(std::find(domains.begin(), domains.end(), domains[rank]) - domains.begin());
  };
  const int me = node_.rank();
  const Deadline deadline(node_, "the matrix was being shared");
  void* base = nullptr;
  MPI_Win_allocate_shared(first_of_domain(me) == me ? copy_bytes(sizes) : 0, 1, MPI_INFO_NULL, node_.native(),
                          &base, &window_);
  const auto copy_used_by = [&](int rank) {
    MPI_Aint length = 0;
    int unit = 0;
    void* start = nullptr;
    MPI_Win_shared_query(window_, first_of_domain(rank), &length, &unit, &start);
    auto space = static_cast<std::size_t>(length);
    return static_cast<std::byte*>(std::align(page_bytes, 0, start, space));
  };
  const auto publish = [&] {
    MPI_Win_sync(window_);
    node_.barrier();
    MPI_Win_sync(window_);
  };

  MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
  std::byte* const copy = copy_used_by(me);
  std::vector<Index> offsets(sizes.size());
  std::transform_exclusive_scan(sizes.begin(), sizes.end(), offsets.begin(), Index{0}, std::plus<>(), padded);
  for (std::size_t block = 0; block < sizes.size(); ++block) {
    const Bytes mine = std::move(owned_[block]);
    std::copy(mine.begin(), mine.end(), copy + offsets[block]);
    blocks_.emplace_back(copy + offsets[block], sizes[block]);
  }
  publish();

  const Index neighbours = std::count(domains.begin(), domains.end(), domains[me]);
  const Index my_turn = std::count(domains.begin(), domains.begin() + me, domains[me]);
  Index turn = 0;
  for (Index block = 0; block < std::ssize(sizes); ++block) {
    const int maker = maker_of(block, node_.size());
    if (domains[maker] == domains[me] || turn++ % neighbours != my_turn) continue;
    std::copy_n(copy_used_by(maker) + offsets[block], sizes[block], copy + offsets[block]);
  }
  publish();
  MPI_Win_unlock_all(window_);
}

void SharedBlocks::release() {
  if (window_ != MPI_WIN_NULL && !runtime::ranks_abandoned) {
    node_.barrier();
    MPI_Win_free(&window_);
  }
  *this = SharedBlocks();
}

Index SharedBlocks::bytes() const {
  return std::accumulate(blocks_.begin(), blocks_.end(), Index{0},
                         [](Index sum, ByteView block) { return sum + std::ssize(block); });
}

}  // namespace ringfold::mpi
