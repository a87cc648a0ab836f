#include "io/formats/parts/choose.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::io {

std::string choose_array(const std::string& path, const std::vector<std::string>& candidates) {
  if (candidates.empty()) throw Refused("{} holds no array with two axes or more; check the path", path);
  if (candidates.size() == 1) return candidates.front();
  const auto is_data = [](const std::string& name) { return name == "data" || name.ends_with("/data"); };
  if (std::count_if(candidates.begin(), candidates.end(), is_data) == 1)
    return *std::find_if(candidates.begin(), candidates.end(), is_data);
  throw Refused("{} holds several arrays that could be the frames: {}; name one, as in {}::NAME", path,
                list_arrays(candidates), path);
}

std::string list_arrays(const std::vector<std::string>& names) {
  constexpr std::size_t most = 12;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < std::min(most, names.size()); ++i) shown.push_back(in_quotes(names[i]));
  if (names.size() > most) shown.push_back(fmt::format("and {} more", names.size() - most));
  return shown.empty() ? "none" : join(shown, ", ");
}

}  // namespace ringfold::io
