#include "job/pass/memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <map>

#include "base/text.hpp"

namespace ringfold::job {
namespace {

constexpr Index unlimited = std::numeric_limits<Index>::max() / 2;

/// The number after `key` in a file of lines "key number", or the file's first word if there is no key.
std::optional<Index> number_in(const std::string& path, const std::string& key = "") {
  std::ifstream file(path);
  std::string word;
  while (!key.empty() && file >> word && word != key) {
  }
  return file >> word ? to_integer(word) : std::nullopt;
}

struct ControlGroupFiles {
  const char* controller;
  const char* mount;
  const char* limit;
  const char* statistic;  ///< Of memory that cannot be reclaimed, unlike the page cache.
};
constexpr std::array<ControlGroupFiles, 2> control_group_versions{{
    {"memory", "/sys/fs/cgroup/memory", "/memory.limit_in_bytes", "total_rss"},
    {"", "/sys/fs/cgroup", "/memory.max", "anon"},
}};

Index room_in_group(const std::string& root, const ControlGroupFiles& files, std::string group) {
  Index room = unlimited;
  for (;; group.erase(group.rfind('/'))) {
    const std::string folder = fmt::format("{}{}{}", root, files.mount, group);
    if (const auto limit = number_in(folder + files.limit)) {
      room = std::min(room, *limit - number_in(folder + "/memory.stat", files.statistic).value_or(0));
    }
    if (group.find('/') == std::string::npos) return room;
  }
}

/// What `ulimit -v` leaves.
Index address_room() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur > static_cast<rlim_t>(unlimited)) return unlimited;
  return static_cast<Index>(limit.rlim_cur) - 1024 * number_in("/proc/self/status", "VmSize:").value_or(0);
}

struct Offer {
  std::string host;
  Index node_room = 0;
  Index address_room = 0;

  void fields(auto& visit) { visit(host, node_room, address_room); }
};

std::vector<Index> rooms_for_matrix(const std::vector<Offer>& offers, Index each, const std::string& remedy) {
  std::map<std::string, Index> ranks_on;
  for (const Offer& offer : offers) ++ranks_on[offer.host];
  std::vector<Index> rooms;
  for (const Offer& offer : offers) {
    const Index ranks = ranks_on[offer.host];
    if (each > offer.address_room) {
      throw Refused(
          "not enough memory: a rank needs up to {} but ulimit -v leaves it {}; raise that limit or {}",
          size_text(each), size_text(std::max<Index>(offer.address_room, 0)), remedy);
    }
    if (each > offer.node_room / ranks) {
      const Index fitting = offer.node_room / each;
      throw Refused("not enough memory on {}: {}{} up to {} but {} is free; {}{}", offer.host, ranks,
                    ranks == 1 ? " rank needs" : " ranks need", size_text(each * ranks),
                    size_text(std::max<Index>(offer.node_room, 0)),
                    fitting > 1 ? fmt::format("run fewer than {} ranks on a node, or ", fitting) : "",
                    remedy);
    }
    rooms.push_back(std::min(offer.node_room - each * ranks, offer.address_room - each));
  }
  return rooms;
}

}  // namespace

Index available_memory(const std::string& root) {
  const auto kilobytes = number_in(root + "/proc/meminfo", "MemAvailable:");
  Index room = kilobytes ? 1024 * *kilobytes : unlimited;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const auto parts = split(line, ':');
    for (const ControlGroupFiles& files : control_group_versions) {
      if (parts.size() == 3 && parts[1] == files.controller)
        room = std::min(room, room_in_group(root, files, parts[2]));
    }
  }
  return room;
}

Index peak_memory() { return 1024 * number_in("/proc/self/status", "VmHWM:").value_or(0); }

Index check_memory(Team& team, Index rank_bytes, const std::string& remedy) {
  const auto offers = team.gather(Offer{team.location().host, available_memory(), address_room()});
  return team.from_root([&] { return rooms_for_matrix(offers, rank_bytes, remedy); })[team.rank()];
}

}  // namespace ringfold::job
