#include "io/formats/inputs.hpp"

#include <glob.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "io/formats/folder.hpp"
#include "io/formats/foreign.hpp"
#include "io/formats/hdf5/scan_list.hpp"
#include "io/formats/pick.hpp"

namespace ringfold::io {
namespace {

namespace fs = std::filesystem;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Cuts the digits off the front of `text`, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const auto digits = text.substr(0, std::find_if_not(text.begin(), text.end(), is_digit) - text.begin());
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

bool exists(const std::string& path) {
  std::error_code error;
  return fs::exists(path, error);
}

const Format* recognise(const std::string& path, bool is_folder, const ReadOptions& options) {
  std::array<std::byte, 4096> head;
  const Index size = is_folder ? 0 : File(path).read_some(0, head);
  const Candidate candidate{path, extension_of(path), is_folder, std::span(head).first(size), options};
  const auto all = formats();
  const auto found = std::find_if(all.begin(), all.end(),
                                  [&](const Format& format) { return format.recognises(candidate); });
  if (found == all.end() && size > 0) refuse_foreign_format(candidate);
  return found == all.end() ? nullptr : &*found;
}

/// A master brings its own data files, which would otherwise be read twice.
void drop_dectris_data(std::vector<std::string>& paths) {
  constexpr std::string_view ending = "_master.h5";
  std::set<std::string> series;
  std::set<std::string> described;
  for (const std::string& path : paths) {
    if (path.ends_with(ending)) series.insert(path.substr(0, path.size() - ending.size()));
    if (path.ends_with(".nxs")) described.insert(path.substr(0, path.size() - 4));
  }
  std::erase_if(paths, [&](const std::string& path) {
    // At Diamond, this file holds the run's mask and flat field.
    const std::string run = path.substr(0, path.rfind("_meta.h5"));
    if (path.ends_with("_meta.h5") && (series.contains(run) || described.contains(run))) return true;
    const auto mark = path.rfind("_data_");
    return mark != std::string::npos && !path.ends_with(ending) && series.contains(path.substr(0, mark));
  });
}

std::vector<Address> expand_address(const Address& address, const ReadOptions& options, Notices& notices) {
  std::error_code error;
  std::vector<std::string> paths{address.path};
  if (const std::string name = file_name_of(address.path);
      name == "zarr.json" || name == ".zarray" || name == ".zgroup") {
    paths = {directory_of(address.path)};
  } else if (fs::is_directory(address.path, error)) {
    if (recognise(address.path, true, options) == nullptr) paths = files_in(address.path, options);
  } else if (address.path.find_first_of("*?[{") != std::string::npos && !exists(address.path)) {
    paths = match_glob(address.path);
    if (paths.empty()) throw Refused("no file matches {}; check the pattern and the folder", address.path);
  }
  drop_dectris_data(paths);
  std::vector<Address> addresses;
  addresses.reserve(paths.size());
  for (std::string& path : paths) {
    for (Address& one : match_scans({std::move(path), address.dataset}, notices))
      addresses.push_back(std::move(one));
  }
  if (addresses.empty() && is_scan_pattern(address.dataset))
    throw Refused("no scan that matches {} holds frames; `ringfold inspect FILE` lists the scans",
                  address.text());
  return addresses;
}

std::vector<Address> expand_list(const Address& list, const ReadOptions& options, Notices& notices) {
  std::vector<Address> addresses;
  for (const std::string& line : split(read_text_file(list.path), '\n')) {
    std::string_view text = trim(line);
    if (text.empty() || text.starts_with('#')) continue;
    if (text.size() > 2 && text.front() == '"' && text.back() == '"') text = text.substr(1, text.size() - 2);
    Address entry = parse_address(fs::path(list.path).parent_path() / text);
    // `ls scan/* > lists/a.txt` gives names from the working directory.
    if (const auto as_typed = parse_address(std::string(text)); !exists(entry.path) && exists(as_typed.path))
      entry = as_typed;
    if (entry.dataset.empty()) entry.dataset = list.dataset;
    for (Address& address : expand_address(entry, options, notices)) addresses.push_back(std::move(address));
  }
  if (addresses.empty()) throw Refused("{} lists no files; write one name on each line", list.path);
  const auto in_order = [](const Address& a, const Address& b) {
    return a.path == b.path ? natural_less(a.dataset, b.dataset) : natural_less(a.path, b.path);
  };
  if (!options.keep_order && !std::is_sorted(addresses.begin(), addresses.end(), in_order)) {
    std::stable_sort(addresses.begin(), addresses.end(), in_order);
    notices.push_back(
        fmt::format("the files of {} are taken in natural order, not in the order of its lines; "
                    "--keep-order keeps that",
                    list.path));
  }
  return addresses;
}

}  // namespace

bool natural_less(std::string_view a, std::string_view b) {
  const bool as_text = a < b;  // Settles f_01 against f_1.
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const std::string_view x = take_number(a);
      const std::string_view y = take_number(b);
      if (x != y) return x.size() != y.size() ? x.size() < y.size() : x < y;
    } else if (a.front() != b.front()) {
      return a.substr(0, 1) < b.substr(0, 1);
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? as_text : a.empty();
}

std::vector<std::string> match_glob(const std::string& pattern) {
  glob_t matches{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), GLOB_NOSORT | GLOB_TILDE | GLOB_BRACE, nullptr, &matches) == 0)
    paths.assign(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  globfree(&matches);
  std::sort(paths.begin(), paths.end(), natural_less);
  return paths;
}

Address parse_address(const std::string& spec) {
  const auto mark = spec.rfind("::");
  if (mark == std::string::npos || exists(spec)) return {spec};
  return {spec.substr(0, mark), spec.substr(mark + 2)};
}

std::vector<Address> expand_input(const std::string& spec, const ReadOptions& options, Notices& notices) {
  const Address address = parse_address(spec);
  if (address.path.empty())
    throw Refused("the input {} names no file; write FILE or FILE::/dataset", in_quotes(spec));
  if (address.path.starts_with('@') && !exists(address.path))
    return expand_list({address.path.substr(1), address.dataset}, options, notices);
  return expand_address(address, options, notices);
}

bool is_folder_or_pattern(const std::string& spec) {
  const std::string path = parse_address(spec).path;
  std::error_code error;
  return exists(path) ? fs::is_directory(path, error) : !path.starts_with('@');
}

std::string extension_of(const std::string& path) {
  return lower_case(fs::path(path.substr(0, path.find_last_not_of('/') + 1)).extension().string());
}

const Format& format_of(const std::string& path, const ReadOptions& options) {
  try {
    const auto status = file_status(path);
    if (!status)
      throw Refused("{} does not exist; check the name, and that this node can see its folder", path);
    if (const Format* format = recognise(path, status->is_directory, options)) return *format;
    if (status->is_regular && status->size == 0)
      throw Refused("{} is empty; copy it again, or wait until it is written", path);
  } catch (const IoError& error) {
    throw Refused("{}; check the file and its permissions", error.what());
  }
  std::vector<std::string> names;
  for (const Format& format : formats()) names.emplace_back(format.name);
  throw Refused("{} is in none of the known formats ({}); describe plain binary frames with --raw", path,
                join(names, ", "));
}

Contents open_input(const Address& address, const ReadOptions& options, Notices& notices) {
  try {
    return open_picked(format_of(address.path, options), address, options, notices);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    throw Refused("{}{}", message.find(address.path) == std::string_view::npos ? address.path + ": " : "",
                  message);
  }
}

}  // namespace ringfold::io
