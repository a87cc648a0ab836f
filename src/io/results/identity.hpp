// A run's identity: all that decides its rows, as keys and values. A run resumes, or counts as finished, only
// while it is unchanged. So no key or value may change its spelling, and a new key appears only where its
// setting is used. Words for people are added when a difference is shown.
#pragma once

#include "io/h5/handle.hpp"

namespace ringfold::results {

/// Version 1 held the words of messages. It is translated when it is read.
inline constexpr Index identity_version = 2;

void write_identity(hid_t group, const NamedTexts& identity);
NamedTexts read_identity(hid_t group);
std::uint64_t identity_hash(const NamedTexts& identity, std::uint64_t seed = 0);

/// "nbpt_rad (--npt) was 1000 and is now 500; ...", or nothing where the two agree.
std::string identity_changes(const NamedTexts& before, const NamedTexts& now);

/// The entries that give the path, size and time of the inputs.
NamedTexts file_entries(NamedTexts identity);
/// Without all that a comparison of the frames' contents can settle. `is_resized` also leaves out what
/// changes with the number of frames.
NamedTexts setting_entries(NamedTexts identity, bool is_resized);

}  // namespace ringfold::results
