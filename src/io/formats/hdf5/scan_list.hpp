// The scans of a BLISS or NeXus file: the entries at its top.
#pragma once

#include "io/chunks/contents.hpp"

namespace ringfold::io {

struct ScanEntry {
  std::string name;  ///< "2.1".
  std::string title{};
  Index frames = 0;                     ///< Of its first detector.
  std::vector<std::string> datasets{};  ///< That hold frames: one for each detector.
  std::vector<std::string> motors{};    ///< Those that move.
  std::vector<std::string> counters{};
  bool has_ended = false;  ///< It has an end_time.
};

/// Those that the address names or matches, or all if it has no dataset, in natural order. None for a file
/// that is not HDF5. Throws Refused.
std::vector<ScanEntry> list_scans(const Address& address);

/// Whether the first name of the path has wildcards, as in "*.1/measurement/eiger" or "{3,5}.1".
bool is_scan_pattern(const std::string& dataset);

/// "2.1" for /2.1/measurement/eiger.
std::string scan_name_of(const std::string& dataset);

/// For a pattern, the address of each scan that matches it and holds frames, in natural order. Any other
/// address stays as it is. Throws Refused. A scan is not looked into where `holds_frames` knows the answer.
std::vector<Address> match_scans(const Address& address, Notices& notices,
                                 const std::function<std::optional<bool>(const Address&)>& holds_frames = {});

}  // namespace ringfold::io
