#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/plot/views.hpp"

namespace ringfold::plot {

Chart rank_times_chart(std::string_view report, const std::string& name) {
  using Json = nlohmann::ordered_json;
  constexpr std::size_t most_phases = 64;
  // A report is four levels deep. Copying a value recurses, so deeper ones are dropped as they are read.
  auto is_shallow = [](int depth, Json::parse_event_t, const Json&) { return depth < 8; };
  Bars bars;
  try {
    const Json parsed = Json::parse(report, is_shallow);
    const auto& ranks = parsed.at("ranks").get_ref<const Json::array_t&>();
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      for (const auto& phase : ranks[rank].at("phases").get_ref<const Json::object_t&>()) {
        auto layer = std::find_if(bars.layers.begin(), bars.layers.end(),
                                  [&](const Line& one) { return one.name == phase.first; });
        if (layer == bars.layers.end()) {
          if (bars.layers.size() == most_phases)
            throw Refused("{} has more than {} phases", name, most_phases);
          layer = bars.layers.insert(layer, {phase.first, {}, std::vector<double>(ranks.size())});
        }
        layer->y[rank] = phase.second.get<double>();
      }
    }
  } catch (const Json::exception& error) {
    throw Refused("{} is not a report of `ringfold integrate --report`: {}", name, error.what());
  }
  return {name, "rank", "time (s)", std::move(bars)};
}

}  // namespace ringfold::plot
