#include "job/reduce/earlier_work.hpp"

#include "base/failure.hpp"
#include "io/h5/read.hpp"
#include "io/results/earlier_rows.hpp"
#include "io/results/identity.hpp"

namespace ringfold::reduce {
namespace {

/// Partial sums hold for an input that has grown, too. A finished file has the old number of rows.
bool has_same_settings(const NamedTexts& before, const NamedTexts& now, bool may_grow) {
  return results::identity_changes(results::setting_entries(before, may_grow),
                                   results::setting_entries(now, may_grow))
      .empty();
}

bool has_hash(hid_t file, const char* path, std::uint64_t hash) {
  return h5::try_open(file, path).valid() && results::read_hashes(file, path, 1)[0] == hash;
}

}  // namespace

bool needs_contents(const std::string& path, const NamedTexts& identity) {
  bool needs = false;
  attempt([&] {
    const h5::Handle file = h5::open_file(path);
    const bool is_partial = h5::try_open(file, "contents").valid();
    if (!is_partial && !h5::try_open(file, hash_paths.content).valid()) return;
    const NamedTexts before = results::read_identity(h5::open(file, is_partial ? "/" : "/entry/reduction"));
    needs = !results::identity_changes(before, identity).empty() &&
            has_same_settings(before, identity, is_partial) &&
            !has_hash(file, hash_paths.stamp, results::identity_hash(identity));
  });
  return needs;
}

Index check_finished(const std::string& path, const Present& now, const job::ScanOfRows& scan,
                     const Observer& observer) {
  const h5::Handle file = h5::open_file(path);
  if (!h5::try_open(file, "/entry/reduction/identity_names").valid())
    throw Refused("it has no record of its inputs and options");
  const NamedTexts before = results::read_identity(h5::open(file, "/entry/reduction"));
  const std::string changes = results::identity_changes(before, now.identity);
  const std::array stamp{results::identity_hash(now.identity)};
  if (!changes.empty() && !has_hash(file, hash_paths.stamp, stamp[0])) {
    const std::array content{content_of(now.contents, scan)};
    if (!has_same_settings(before, now.identity, false) || !has_hash(file, hash_paths.content, content[0]))
      throw Refused(changes);
    if (const auto failure = attempt([&] { results::store_stamps(path, content, stamp, hash_paths); }))
      observer.notice(failure->message + "; so the frames will be compared again next time");
  }
  return results::count_statuses(path).skipped;
}

std::optional<Partial> keep_partial(const std::string& path, const Present& now) {
  NamedTexts before;
  std::optional<Partial> partial = load_partial(path, before);
  const std::string changes = partial ? results::identity_changes(before, now.identity) : "";
  if (!partial || changes.empty()) return partial;
  if (partial->contents.empty() || !has_same_settings(before, now.identity, true)) throw Refused(changes);
  for (std::size_t i = 0; i < partial->rows.size(); ++i) {
    const Index row = partial->rows[i];
    if (row >= std::ssize(now.contents) || now.contents[row] != partial->contents.at(i))
      throw Refused(changes);
  }
  save_partial(path, now.identity, *partial);
  return partial;
}

}  // namespace ringfold::reduce
