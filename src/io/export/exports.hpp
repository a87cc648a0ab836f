// A result's rows in other programs' formats.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace ringfold::exports {

enum class Format { xy, xye, chi, fullprof, sasview, csv, npz, zarr, hspy };
/// In the order of the enumeration.
inline constexpr std::array<std::string_view, 9> format_names{"xy",  "xye", "chi",  "fullprof", "sasview",
                                                              "csv", "npz", "zarr", "hspy"};

struct Request {
  std::string result{};
  /// A text format gets a file for each row, named after this. "{source}" stands for the row's source file.
  std::string output{};
  std::optional<Format> format{};  ///< By default, the ending of the output's name.
  std::string name{};              ///< Which of several outputs; by default the first.
  std::vector<Slice> frames{};     ///< By default, all rows.
  bool keep_axis = false;          ///< In a format for Rietveld programs, do not convert to 2theta.
  bool quantities = false;         ///< In csv, one table of all fitted values and counters.
  bool ignore_checksums = false;
  bool overwrite = false;
  /// Hears of each file before any is written, and says whether it may be replaced.
  std::function<bool(const std::string& path)> claim{};
};

struct Summary {
  Format format = Format::xy;
  Index rows = 0;  ///< Of the whole result.
  Index exported = 0;
  Index left_out = 0;   ///< Chosen rows that got no file, since their frames were bad.
  std::string table{};  ///< The table of counters beside the text files, if one was written.
};

/// Refuses a request that no result could meet.
Format check_request(const Request& request);

/// Throws Refused where the request cannot be met, and has then written nothing.
Summary export_result(const Request& request, Notices& notices);

}  // namespace ringfold::exports
