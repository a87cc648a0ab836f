// What an input format provides. formats.cpp lists them.
#pragma once

#include "io/chunks/contents.hpp"
#include "io/formats/parts/header_keys.hpp"

namespace ringfold::io {

/// What a format is recognised by.
struct Candidate {
  std::string path;
  std::string extension;  ///< Lower case, with its dot.
  bool is_folder = false;
  ByteView head;  ///< The first 4096 bytes, or all of a shorter file.
  const ReadOptions& options;
};

/// A motor or a counter as one file has it.
struct StoredValues {
  Series series;
  bool stands_still = false;  ///< If there is one value, it is meant for all frames, and no more will come.
  bool last_may_change = false;  ///< Its writer may not have finished it.
  std::vector<Index> shape{};    ///< Of an array.
};

struct Format {
  std::string_view name;
  /// Lower case, with dots. A folder given as input expands to its files that have one of these.
  std::vector<std::string_view> extensions;
  bool (*recognises)(const Candidate&);
  /// Reads headers, not pixels. Throws Refused or CorruptData, naming the file.
  Contents (*open)(const Address&, const ReadOptions&, Notices&);
  /// Comes as long series of like files. Rank 0 then opens the first and the last, and workers the rest.
  bool comes_in_series = false;
  /// A folder expands to such files only where it has none of another format. So it is with compressed files.
  bool yields_in_folder = false;
  /// It reads one file, and only through open_unpacked().
  bool can_be_compressed = false;
  /// The text header of each whole frame, or one that serves all, or none. Null where the format has no such
  /// thing.
  std::vector<HeaderKeys> (*header_keys)(const std::string& path) = nullptr;
  /// An array of numbers, flattened. Where the file is an input, `frames` is the dataset of its frames, and a
  /// short name is looked for around them. Null where the format has no such thing.
  StoredValues (*values)(const Address&, const std::optional<std::string>& frames) = nullptr;
};

/// In the order in which they are tried.
std::span<const Format> formats();

}  // namespace ringfold::io
