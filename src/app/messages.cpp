#include "app/messages.hpp"

#include <cstdlib>
#include <iostream>

#include "base/error.hpp"

namespace ringfold::app {

bool speaks() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (const char* rank = std::getenv(name)) return std::string_view(rank) == "0";
  }
  return true;
}

void print_line(std::string_view text) {
  if (speaks()) std::cerr << concat(text, '\n');  // One write, so that a launcher does not split the line.
}

void print_notice(std::string_view text) { print_line(concat("ringfold: note: ", text)); }

void print_notices(const Notices& notices) {
  for (const auto& notice : notices) print_notice(notice);
}

void print_error(std::string_view text) { print_line(concat("ringfold: error: ", text)); }

}  // namespace ringfold::app
