// The datasets that a manifest stands for today.
#pragma once

#include "cli/campaign/manifest.hpp"
#include "job/integrate/job.hpp"

namespace ringfold::campaign {

struct Dataset {
  std::string name;
  std::string output;
  Arguments arguments;  ///< Of `integrate`.
  std::vector<Arguments> exports{};

  /// It resumes unfinished work, and redoes what has changed. Reads the config and the PONI file.
  job::Integration job(Notices& notices) const;
  void fields(auto& visit) { visit(name, output, arguments, exports); }
};

/// The inputs that a glob's dataset stands for in one file.
using FindScans = std::function<std::vector<io::Address>(const io::Address&)>;

/// Expands globs and tables from the current folder. Names and outputs are unique. Throws Refused.
/// With `find_scans`, more datasets are expected, so it may find none.
std::vector<Dataset> list_datasets(const Manifest& manifest, const Options& table, Notices& notices,
                                   const FindScans& find_scans = {});

/// Those with the given names or that match them as wildcards, or all where none is given.
std::vector<Dataset> select(std::vector<Dataset> datasets, const std::vector<std::string>& names);

}  // namespace ringfold::campaign
