#include "io/frames/growing/bliss_scan.hpp"

#include <filesystem>
#include <set>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "io/formats/hdf5/writer_signs.hpp"
#include "io/formats/inputs.hpp"

namespace ringfold::io {
namespace {

std::vector<std::string> names_on(const std::string& path) {
  std::vector<std::string> names = split(path, '/');
  std::erase(names, "");
  return names;
}

std::string as_plain_pattern(const std::string& text) {
  std::string pattern;
  for (const char letter : text) {
    if (std::string_view("*?[{\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

}  // namespace

std::optional<BlissScan> BlissScan::named_by(const std::vector<std::string>& specs) {
  const Address address = parse_address(specs.front());
  const std::vector<std::string> names = names_on(address.dataset);
  if (specs.size() > 1 || names.empty() || address.dataset.ends_with(']')) return {};
  const std::vector<std::string> numbers = split(names[0], '.');
  const std::optional<Index> scan = to_integer(numbers[0]);
  if (numbers.size() != 2 || !scan || !to_integer(numbers[1])) return {};
  return BlissScan(address, *scan);
}

BlissScan::BlissScan(const Address& address, Index number)
    : address_(address),
      file_(address.path),
      folder_(std::filesystem::path(address.path).replace_filename(fmt::format("scan{:04}", number))) {}

std::optional<std::string> BlissScan::lima_files() {
  if ((!folder_.poll() && !ration_.is_due()) || !folder_.status()) return {};
  std::set<std::string> cameras;
  ration_.spend([&] {
    if (has_end_time(address_)) return;
    for (const std::string& name : list_directory(folder_.path())) {
      const auto mark = name.rfind('_');
      if (mark != std::string::npos && name.ends_with(".h5") && !name.starts_with('.'))
        cameras.insert(name.substr(0, mark));
    }
  });
  const auto files_of = [&](const std::string& camera) {
    return as_plain_pattern(folder_.path() + "/" + camera) + "_[0-9]*[0-9].h5";
  };
  const std::vector<std::string> names = names_on(address_.dataset);
  for (const std::string& name : names) {
    if (cameras.contains(name)) return files_of(name);
  }
  if (cameras.empty() || names.size() > 2) return {};
  if (cameras.size() == 1) return files_of(*cameras.begin());
  throw Refused("{} has the cameras {}; name one, as in {}::/{}/measurement/{}", address_.text(),
                join({cameras.begin(), cameras.end()}, " and "), address_.path, names[0], *cameras.begin());
}

std::optional<Index> BlissScan::final_count(const ReadOptions& options) {
  if (final_count_ || (!file_.poll() && !ration_.is_due())) return final_count_;
  ration_.spend([&] {
    Notices said_at_the_end;
    if (has_end_time(address_))
      attempt([&] { final_count_ = open_input(address_, options, said_at_the_end).frames(); });
  });
  return final_count_;
}

}  // namespace ringfold::io
