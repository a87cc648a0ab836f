// Keeping a picture current while jobs make the results that it shows.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace ringfold::plot {

/// Calls `draw` whenever one of the results has gained rows, and returns when all are finished. It waits for
/// a job that has not begun. Throws Interrupted, after a last picture, if a job ends without finishing.
void watch(const std::vector<std::string>& results, const std::function<void()>& draw,
           const std::function<void(const std::string&)>& notice);

}  // namespace ringfold::plot
