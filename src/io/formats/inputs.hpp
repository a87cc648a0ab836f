// From what the user typed to the files that it names.
#pragma once

#include "io/formats/format.hpp"

namespace ringfold::io {

/// Runs of digits compare as numbers: f_9 before f_10.
bool natural_less(std::string_view a, std::string_view b);

/// The names that match a shell pattern, in natural order.
std::vector<std::string> match_glob(const std::string& pattern);

/// Splits FILE[::dataset], unless a file has that whole name.
Address parse_address(const std::string& spec);

/// A file as itself; a glob, a folder or an @list as its files, in natural order, which
/// `keep_order` turns off for a list. Throws Refused.
std::vector<Address> expand_input(const std::string& spec, const ReadOptions& options, Notices& notices);

/// Whether the user left it to a folder or a pattern to choose the files.
bool is_folder_or_pattern(const std::string& spec);

std::string extension_of(const std::string& path);

/// Throws Refused where the file is missing or of no known format.
const Format& format_of(const std::string& path, const ReadOptions& options);

/// Opens one input. An address that ends in [N] or [A:B] picks those frames. Every failure is a Refused that
/// names it.
Contents open_input(const Address& address, const ReadOptions& options, Notices& notices);

}  // namespace ringfold::io
