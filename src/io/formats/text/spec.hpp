// SPEC's data files, which hold a table for each scan.
#pragma once

#include "base/types.hpp"

namespace ringfold::io {

struct SpecScan {
  std::string table;  ///< The file, with all lines emptied but this scan's #L line and its rows.
  std::string name;   ///< What was asked for, without the scan's number.
  std::optional<double> position{};  ///< Where the motor of that name stood when the scan began.
};

/// Nothing for any other text. Among several scans, `name` must choose one: "3/mon", or as silx writes it,
/// "/3.1/measurement/mon". Throws Refused.
std::optional<SpecScan> find_spec_scan(std::string_view text, const std::string& name);

/// SPEC's labels may hold a blank, so two stand between them.
std::vector<std::string> split_labels(std::string_view line);

}  // namespace ringfold::io
