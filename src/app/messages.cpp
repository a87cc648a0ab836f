#include "app/messages.hpp"

#include <iostream>

#include "base/error.hpp"
#include "comm/session.hpp"

namespace ringfold::app {

bool speaks() { return comm::world().is_root(); }

void print_line(std::string_view text) {
  if (speaks()) std::cerr << concat(text, '\n');  // One write, so that a launcher does not split the line.
}

void print_notice(std::string_view text) { print_line(concat("ringfold: note: ", text)); }

void print_notices(const Notices& notices) {
  for (const auto& notice : notices) print_notice(notice);
}

void print_error(std::string_view text) { std::cerr << concat("ringfold: error: ", text, '\n'); }

}  // namespace ringfold::app
