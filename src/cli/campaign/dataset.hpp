// The datasets that a manifest stands for today.
#pragma once

#include <string>
#include <vector>

#include "cli/campaign/manifest.hpp"

namespace ringfold::campaign {

struct Dataset {
  std::string name;
  std::string output;
  Arguments arguments;  ///< For `integrate`. They resume unfinished work, and redo what has changed.

  void fields(auto& visit) { visit(name, output, arguments); }
};

/// Expands globs and tables from the current folder. Names and outputs are unique. Throws Refused.
std::vector<Dataset> list_datasets(const Manifest& manifest, const std::vector<Option>& table,
                                   Notices& notices);

/// Those with the given names, or all where none is given.
std::vector<Dataset> select(std::vector<Dataset> datasets, const std::vector<std::string>& names);

}  // namespace ringfold::campaign
