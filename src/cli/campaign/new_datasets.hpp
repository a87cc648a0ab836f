// The datasets of a manifest as they appear. Lives on the root.
#pragma once

#include <set>

#include "cli/campaign/dataset.hpp"
#include "io/frames/growing/watched_file.hpp"

namespace ringfold::campaign {

class NewDatasets {
 public:
  /// `only` is as for select(), but its names need not exist yet.
  NewDatasets(Manifest manifest, Options table, std::vector<std::string> only);

  /// Those that no earlier call has returned. It may be called often. Only the first call throws Refused;
  /// later ones give a notice.
  std::vector<Dataset> poll(Notices& notices);

 private:
  /// What is known of the scans in one file.
  struct Scans {
    io::WatchedFile file;
    std::vector<io::Address> found{};
    std::map<std::string, bool> holds_frames{};  ///< By dataset, where that is settled.
    bool is_settled = false;
  };

  std::vector<std::string> list_files();
  std::vector<io::Address> find_scans(const io::Address& pattern);

  Manifest manifest_;
  Options table_;
  std::vector<std::string> only_;
  std::set<std::string> seen_;
  std::map<std::string, Scans> scans_;
  std::vector<std::string> files_;
  io::Ration glance_;
  io::Ration listing_;
  bool is_first_ = true;
};

}  // namespace ringfold::campaign
