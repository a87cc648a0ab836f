// Knowing inputs by their contents, so that earlier rows are kept when the files were moved, copied or
// touched, or have grown. docs/writing.md has the rules.
#pragma once

#include "io/results/output.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::job {

inline constexpr const char* comparing_notice =
    "the input files are not as they were, so their frames are compared with those of the earlier rows";

/// For the root. `identity` holds identity_of() the inputs.
results::InputRecord record_of(const Inputs& inputs, const config::ResolvedSetup& resolved,
                               const NamedTexts& identity);

/// Collective. Reads the frames of these rows without decoding them. On the root, their contents go to the
/// rows' places in `contents`.
void hash_rows(Team& team, Inputs& inputs, const io::ReadOptions& read, std::span<const Range> rows,
               std::span<std::uint64_t> contents, const Observer& observer);

enum class ContentCheck {
  all,
  dry_run,      ///< The same, but the result is not told.
  if_finished,  ///< Only where the result may turn out to be finished.
};

/// Collective; only the root's arguments count, but for `read`. Comes before the output is opened or checked.
/// Finds the contents of the earlier rows that cannot be trusted unread, and adds them to the description.
void read_contents(Team& team, const std::string& output, const results::OpenOptions& options,
                   results::Description& description, Inputs& inputs, const io::ReadOptions& read,
                   const Observer& observer, ContentCheck check = ContentCheck::all);

}  // namespace ringfold::job
