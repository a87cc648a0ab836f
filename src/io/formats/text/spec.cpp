#include "io/formats/text/spec.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/formats/parts/choose.hpp"

namespace ringfold::io {
namespace {

/// The words of a line after its key, such as #P0.
std::vector<std::string> words_after_key(const std::string& line) {
  std::vector<std::string> words = split(line, ' ');
  words.erase(words.begin());
  std::erase(words, "");
  return words;
}

bool has_numbered_key(const std::string& line, std::string_view key) {
  return line.starts_with(key) && to_integer(line.substr(2, line.find(' ') - 2));
}

/// The #O and #o lines before the scan name the motors, and its own #P lines give their positions.
std::optional<double> start_position(std::span<const std::string> lines, Range scan,
                                     const std::string& name) {
  std::vector<std::string> labels, mnemonics, positions;
  for (const std::string& line : lines.first(scan.begin)) {
    if (line.starts_with("#O0")) labels = mnemonics = {};
    if (has_numbered_key(line, "#O"))
      labels = labels + split_labels(line.substr(std::min(line.find(' '), line.size())));
    if (has_numbered_key(line, "#o")) mnemonics = mnemonics + words_after_key(line);
  }
  for (const std::string& line : lines.subspan(scan.begin, scan.size())) {
    if (has_numbered_key(line, "#P")) positions = positions + words_after_key(line);
  }
  for (const auto* names : {&labels, &mnemonics}) {
    const std::size_t place = std::ranges::find(*names, name) - names->begin();
    if (place < names->size() && names->size() == positions.size()) return to_number(positions[place]);
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> split_labels(std::string_view line) {
  std::vector<std::string> labels;
  while (!(line = trim(line)).empty()) {
    labels.emplace_back(line.substr(0, std::min(line.find("  "), line.find('\t'))));
    line.remove_prefix(labels.back().size());
  }
  return labels;
}

std::optional<SpecScan> find_spec_scan(std::string_view text, const std::string& name) {
  if (text.find("\n#L ") == std::string_view::npos) return std::nullopt;
  const std::vector<std::string> lines = split(text, '\n');
  std::vector<Index> starts;
  std::vector<std::string> numbers;  // A number that comes again is 3.2, 3.3, ...
  std::map<std::string, Index> seen;
  for (Index i = 0; i < std::ssize(lines); ++i) {
    const auto words = lines[i].starts_with("#S ") ? words_after_key(lines[i]) : std::vector<std::string>{};
    if (words.empty()) continue;
    starts.push_back(i);
    numbers.push_back(fmt::format("{}.{}", words[0], ++seen[words[0]]));
  }
  if (starts.empty()) return std::nullopt;
  starts.push_back(std::ssize(lines));

  SpecScan scan{"", name.substr(name.starts_with('/') ? 1 : 0)};
  std::size_t chosen = 0;
  const auto slash = scan.name.find('/');
  if (std::string number = scan.name.substr(0, slash); slash != std::string::npos && to_number(number)) {
    if (seen.contains(number) && seen[number] > 1)
      throw Refused("{} scans have the number {}; write {}.1, {}.2 and so on", seen[number], number, number,
                    number);
    if (to_integer(number)) number += ".1";
    chosen = std::ranges::find(numbers, number) - numbers.begin();
    if (chosen == numbers.size())
      throw Refused("there is no scan {}; it holds {}", number, list_arrays(numbers));
    scan.name.erase(0, slash + 1);
    for (const std::string_view group : {"measurement/", "instrument/positioners/"}) {
      if (scan.name.starts_with(group)) scan.name.erase(0, group.size());
    }
  } else if (numbers.size() > 1) {
    throw Refused("it holds the scans {}; choose one, as in ::{}/{}", list_arrays(numbers), numbers.back(),
                  scan.name);
  }

  const Range range{starts[chosen], starts[chosen + 1]};
  scan.table.assign(range.begin, '\n');
  bool in_spectrum = false;
  for (const std::string& line : std::span(lines).subspan(range.begin, range.size())) {
    in_spectrum |= line.starts_with('@');
    if (!in_spectrum && (!line.starts_with('#') || line.starts_with("#L "))) scan.table += line;
    if (&line != &lines.back()) scan.table += '\n';
    in_spectrum &= trim(line).ends_with('\\');
  }
  scan.position = start_position(lines, range, scan.name);
  return scan;
}

}  // namespace ringfold::io
