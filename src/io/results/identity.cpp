#include "io/results/identity.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <ctime>
#include <map>

#include "base/checksum.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "io/h5/read.hpp"
#include "io/h5/write.hpp"

namespace ringfold::results {
namespace {

bool replace_last(std::string& text, std::string_view old_part, std::string_view new_part) {
  const auto at = text.rfind(old_part);
  if (at != std::string::npos) text.replace(at, old_part.size(), new_part);
  return at != std::string::npos;
}

void upgrade_from_version_1(std::string& key, std::string& value) {
  if (value.starts_with("contents ") || value.starts_with("checksum ")) value.replace(0, 9, "#");
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> starts{
      {{"input files after number ", "files_after."},
       {"input file ", "file."},
       {"input datasets", "datasets"},
       {"pixel_mask of input ", "pixel_mask."},
       {"the shape of ", "shape."},
       {"--copy ", "copy."},
       {"--sum-frames", "sum_frames"},
       {"--scan-shape", "scan_shape"}}};
  const auto start =
      std::find_if(starts.begin(), starts.end(), [&](auto one) { return key.starts_with(one.first); });
  if (start != starts.end()) {
    key.replace(0, start->first.size(), start->second);
  } else if (key.starts_with("--")) {
    replace_last(key.erase(0, 2), " of input ", ".");
  } else {
    key = key.substr(0, key.find(' '));
  }
  if (key.starts_with("frames") && replace_last(value, " from ", "|"))
    replace_last(value, " in steps of ", "|");
  if (!key.starts_with("file.")) return;
  if (value.ends_with(", absent")) replace_last(value, ", absent", ", -1 bytes, modified at 0");
  replace_last(value, " bytes, modified at ", "|");
  replace_last(value, ", ", "|");
}

/// Version 1 did not record the chunks of a Zarr folder. Its rows hold if none is newer than the result
/// itself.
void add_chunk_time(hid_t group, NamedTexts& identity) {
  const auto is_zarr = [](const auto& entry) {
    return entry.second.find("/zarr.json|") != std::string::npos ||
           entry.second.find("/.zarray|") != std::string::npos;
  };
  if (std::none_of(identity.begin(), identity.end(), is_zarr)) return;
  std::array<char, PATH_MAX> path{};
  H5Fget_name(group, path.data(), path.size());
  identity.emplace_back("chunks",
                        fmt::format("until|{}", file_status(path.data()).value_or(FileStatus{}).modified_ns));
}

Index last_number(const std::string& value) { return to_integer(split(value, '|').back()).value_or(0); }

bool agree(const std::string& key, const std::string& before, const std::string& now) {
  return key == "chunks" && before.starts_with("until|") ? last_number(now) <= last_number(before)
                                                         : before == now;
}

/// Most users have typed flags and seen no config.
std::string key_label(const std::string& key) {
  static const std::map<std::string, std::string> flags{{"nbpt_rad", "npt"},
                                                        {"npt_ip", "npt"},
                                                        {"nbpt_azim", "npt-azim"},
                                                        {"npt_oop", "npt-azim"},
                                                        {"method", "split"},
                                                        {"ip_range", "radial-range"},
                                                        {"oop_range", "azimuth-range"},
                                                        {"mask_file", "mask"},
                                                        {"dark_current", "dark"},
                                                        {"flat_field", "flat"},
                                                        {"absorption_file", "absorption"},
                                                        {"variance_file", "variance"},
                                                        {"val_dummy", "dummy"},
                                                        {"correct_solid_angle", "no-solid-angle"},
                                                        {"polarization_description", "polarization"},
                                                        {"integrator_method", "reducer"},
                                                        {"thres", "clip-threshold"},
                                                        {"max_iter", "clip-iterations"},
                                                        {"detector_mask", "no-detector-mask"},
                                                        {"poisson_floor", "no-poisson-floor"}};
  static const std::vector<std::string> spelt_alike = split(
      "poni orientation wavelength unit radial_range azimuth_range delta_dummy valid_range "
      "normalization_factor error_model percentile save_sums empty raw channel frames monitor sum_frames "
      "scan_shape zigzag copy op annulus center subtract subtract_scale baseline window fit strain average "
      "translation rotation axis subtract_air grid monitor_range",
      ' ');
  if (key.starts_with("file.")) return "input file " + key.substr(5);
  if (key == "chunks") return "the set of Zarr chunks";
  if (key.starts_with("reading")) return "a correction to how the input is read";
  if (key.starts_with("invalid_values"))
    return "the rule for invalid values, with the input's own (--no-detector-range)";
  if (key.starts_with("invalid_")) return "the masking of " + join(split(key, '_'), " ");
  if (key.starts_with("shape.")) return "the shape of " + key.substr(6);
  std::string flag;
  for (const std::string& word : split(key, '.')) {
    if (flags.contains(word)) flag = flags.at(word);
    if (std::count(spelt_alike.begin(), spelt_alike.end(), word) > 0) flag = join(split(word, '_'), "-");
  }
  return flag.empty() ? key : fmt::format("{} (--{})", key, flag);
}

std::string value_label(const std::string& key, const std::string& value) {
  std::vector<std::string> parts = split(value, '|');
  if (key == "chunks" && parts.size() > 1)
    return parts[0] == "until" ? "older than the result" : fmt::format("{} files ({})", parts[0], parts[1]);
  if (key.starts_with("frames") && parts.size() == 3)
    return fmt::format("{} from {} in steps of {}", parts[0], parts[1], parts[2]);
  if (key.starts_with("file.") && parts.size() >= 3) {
    const Index modified_ns = to_integer(parts.back()).value_or(0);
    const std::string size = parts.end()[-2];
    parts.resize(parts.size() - 2);
    if (size == "-1") return join(parts, "|") + ", absent";
    const std::time_t seconds = modified_ns / 1'000'000'000;
    std::tm local{};
    std::array<char, 64> date{};
    std::strftime(date.data(), date.size(), "%d %B %Y at %H:%M:%S", localtime_r(&seconds, &local));
    return fmt::format("{}, {} bytes, modified on {}.{:03}", join(parts, "|"), size, date.data(),
                       modified_ns / 1'000'000 % 1000);
  }
  constexpr std::size_t longest = 300;
  if (value.starts_with('#')) return "contents " + value.substr(1);
  return value.empty() ? "empty" : value.size() > longest ? value.substr(0, longest) + "..." : value;
}

/// Whether the part of the key before its first dot is one of these.
bool is_one_of(const std::string& key, std::initializer_list<std::string_view> stems) {
  return std::count(stems.begin(), stems.end(), std::string_view(key).substr(0, key.find('.'))) > 0;
}

bool is_file_entry(const std::string& key) { return is_one_of(key, {"file", "files_after", "chunks"}); }

/// A key may come more than once.
std::map<std::string, std::string> by_key(const NamedTexts& identity) {
  std::map<std::string, std::string> values;
  for (const auto& [key, value] : identity) {
    const auto [place, is_new] = values.emplace(key, value);
    if (!is_new) place->second += ", " + value;
  }
  return values;
}

}  // namespace

void write_identity(hid_t group, const NamedTexts& identity) {
  std::vector<std::string> keys;
  std::vector<std::string> values;
  for (const auto& [key, value] : identity) {
    keys.push_back(key);
    values.push_back(value);
  }
  h5::set_integer(group, "identity_version", identity_version);
  h5::write_strings(group, "identity_names", keys);
  h5::write_strings(group, "identity_values", values);
}

NamedTexts read_identity(hid_t group) {
  const double version = h5::number_attribute(group, "identity_version").value_or(1);
  std::vector<std::string> keys = h5::read_strings(h5::open(group, "identity_names"));
  std::vector<std::string> values = h5::read_strings(h5::open(group, "identity_values"));
  if (keys.size() != values.size()) throw CorruptData("{} is damaged", h5::name_of(group));
  NamedTexts identity;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (version == 1) upgrade_from_version_1(keys[index], values[index]);
    identity.emplace_back(keys[index], values[index]);
  }
  if (version == 1) add_chunk_time(group, identity);
  return identity;
}

std::uint64_t identity_hash(const NamedTexts& identity, std::uint64_t seed) {
  for (const auto& [key, value] : identity)
    seed = checksum(std::as_bytes(std::span(value)), checksum(std::as_bytes(std::span(key)), seed));
  return seed;
}

NamedTexts file_entries(NamedTexts identity) {
  std::erase_if(identity, [](const auto& entry) { return !is_file_entry(entry.first); });
  return identity;
}

NamedTexts setting_entries(NamedTexts identity, bool is_resized) {
  std::erase_if(identity, [&](const auto& entry) {
    return is_file_entry(entry.first) || is_one_of(entry.first, {"datasets", "keep_order"}) ||
           (is_resized && is_one_of(entry.first, {"frames", "sum_frames", "scan_shape", "zigzag"}));
  });
  for (auto& [key, value] : identity) {
    if (is_one_of(key, {"monitor", "placements"}) || (is_resized && is_one_of(key, {"copy", "grid"})))
      value = "given";
    if (is_resized && is_one_of(key, {"shape"})) value.erase(0, value.find(' '));
  }
  return identity;
}

std::string identity_changes(const NamedTexts& before, const NamedTexts& now) {
  std::map<std::string, std::string> new_values = by_key(now);
  std::vector<std::string> changes;
  for (const auto& [key, value] : by_key(before)) {
    const auto found = new_values.extract(key);
    if (found && agree(key, value, found.mapped())) continue;
    changes.push_back(fmt::format("{} was {} and is now {}", key_label(key), value_label(key, value),
                                  found ? value_label(key, found.mapped()) : "left out"));
  }
  for (const auto& [key, value] : new_values)
    changes.push_back(fmt::format("{} is new ({})", key_label(key), value_label(key, value)));
  constexpr std::size_t most_shown = 6;
  if (changes.size() > most_shown + 1) {
    changes[most_shown] = fmt::format("{} more things differ", changes.size() - most_shown);
    changes.resize(most_shown + 1);
  }
  return join(changes, "; ");
}

}  // namespace ringfold::results
