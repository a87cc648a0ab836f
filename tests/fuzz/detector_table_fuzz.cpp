// Users' tables of detector models.
#include "geometry_support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ringfold;
  static const geometry::ModelTable built_in;
  try {
    geometry::ModelTable models = built_in;
    models.add(fuzz::text_of(data, size), "a.json");
    const auto mounted = mount(*models.find(models.names().back()), {}, std::nullopt, fuzz::small_frame);
    if (!mounted.mask.empty() && std::ssize(mounted.mask) != fuzz::small_frame.pixels()) std::abort();
  } catch (const Refused&) {
  }
  return 0;
}
