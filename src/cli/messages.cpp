#include "cli/messages.hpp"

#include <iostream>

#include "base/error.hpp"
#include "mpi/session.hpp"

namespace ringfold::cli {

bool speaks() { return mpi::world().is_root(); }

void print_line(std::string_view text) {
  if (speaks())
    std::cerr << fmt::format("{}\n", text);  // One write, so that a launcher does not split the line.
}

void print_notice(std::string_view text) { print_line(fmt::format("ringfold: note: {}", text)); }

void print_notices(const Notices& notices) {
  for (const auto& notice : notices) print_notice(notice);
}

void print_error(std::string_view text) { std::cerr << fmt::format("ringfold: error: {}\n", text); }

}  // namespace ringfold::cli
