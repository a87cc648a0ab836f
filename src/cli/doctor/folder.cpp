// Whether the hosts see each other's writes and locks in a folder.
#include <algorithm>

#include "base/file.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "cli/doctor/doctor.hpp"

namespace ringfold::doctor {
namespace {

constexpr double longest_wait_seconds = 8;
constexpr double slow_seconds = 2;
/// Like rows, the hosts' pieces share pages of the file.
constexpr Index piece_bytes = 1000;

Bytes piece_of(Index host) { return Bytes(piece_bytes, static_cast<std::byte>(1 + host % 255)); }

/// Repeats the `step` on the ranks that take part until it throws no more. Gives the longest wait.
double wait_until(job::Team& team, bool takes_part, const std::function<void()>& step) {
  const Stopwatch watch;
  double waited = 0;
  team.together([&] {
    while (const auto failure = takes_part ? attempt(step) : std::nullopt) {
      if (watch.seconds() > longest_wait_seconds)
        throw Failed("after {:g} s on {}: {}", longest_wait_seconds, team.location().host, failure->message);
      team.sleep(0.1);
      waited = watch.seconds();
    }
  });
  const auto all = team.all_gather(waited);
  return *std::max_element(all.begin(), all.end());
}

/// As in a merge, the root lays a file out, each host fills its part, and all read it.
double seconds_to_cross(job::Team& team, const std::string& path, const std::vector<int>& firsts) {
  const Index hosts = std::ssize(firsts);
  const Index host = std::find(firsts.begin(), firsts.end(), team.rank()) - firsts.begin();
  team.from_root([&] {
    File file(path, File::Mode::create);
    file.resize(hosts * piece_bytes);
    file.sync();
    file.close();
  });
  File file;
  const double to_appear = wait_until(team, host < hosts, [&] {
    file = File(path, File::Mode::update);
    file.read(0, hosts * piece_bytes);  // The host's cache now has the empty parts.
  });
  team.together([&] {
    if (!file.is_open()) return;
    file.write(host * piece_bytes, piece_of(host));
    file.sync();
    file.close();
  });
  const double to_arrive = wait_until(team, host < hosts, [&] {
    const File written(path);
    for (Index other = 0; other < hosts; ++other) {
      if (written.read(other * piece_bytes, piece_bytes) != piece_of(other))
        throw Failed("what {} wrote has not arrived", team.name_of(firsts[other]));
    }
  });
  return std::max(to_appear, to_arrive);
}

}  // namespace

Finding check_writes(job::Team& team, const std::string& scratch) {
  const auto firsts = first_ranks_of_hosts(team);
  double seconds = 0;
  if (const auto failure = attempt([&] { seconds = seconds_to_cross(team, scratch + "/writes", firsts); })) {
    if (failure->code == ExitCode::interrupted) failure->raise();
    return {Verdict::problem, failure->message,
            "write results to a file system that all nodes share under the same path, or run each job on one "
            "node"};
  }
  if (firsts.size() == 1) return {Verdict::untested, "they work on this host, and there is no other"};
  if (seconds < slow_seconds)
    return {Verdict::ok, fmt::format("{} hosts see each other's writes", firsts.size())};
  return {Verdict::advice, "a write takes " + duration_text(seconds) + " to reach another host",
          "ask whether the hosts cache this file system for less time; on NFS, look for nocto and actimeo"};
}

Finding check_locks(job::Team& team, const std::string& scratch) {
  const auto firsts = first_ranks_of_hosts(team);
  const std::string path = scratch + "/lock";
  const std::string remedy =
      "ringfold then goes by the notes of running jobs, so after a crash --resume may have to wait. For "
      "locks, "
      "mount Lustre with flock and NFS without nolock or local_lock, or set BeeGFS's tuneUseGlobalFileLocks";
  File held;
  const File::Lock own = team.from_root([&] {
    held = File(path, File::Mode::create);
    return held.try_lock();
  });
  if (own != File::Lock::taken) return {Verdict::advice, "this file system has no locks", remedy};

  File::Lock second = File::Lock::busy;
  wait_until(team, std::binary_search(firsts.begin(), firsts.end(), team.rank()),
             [&] { second = File(path, File::Mode::update).try_lock(); });
  const auto tries = team.gather(second);
  for (int rank = 0; rank < std::ssize(tries); ++rank) {
    if (tries[rank] != File::Lock::busy)
      return {Verdict::advice,
              fmt::format("a lock of {} does not stop {}", team.name_of(0), team.name_of(rank)), remedy};
  }
  if (firsts.size() == 1) return {Verdict::untested, "they hold on this host, and there is no other"};
  return {Verdict::ok, fmt::format("a lock holds on all {} hosts", firsts.size())};
}

}  // namespace ringfold::doctor
