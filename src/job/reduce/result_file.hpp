// The files that `reduce` writes. Each frame's values go to the disk as they come.
#pragma once

#include "base/file.hpp"
#include "io/results/earlier_rows.hpp"
#include "job/pass/scan.hpp"
#include "job/reduce/frame_values.hpp"
#include "job/reduce/images.hpp"

namespace ringfold::reduce {

class ResultFile {
 public:
  ResultFile(std::string path, const Request& request, Index frames, const job::ScanOfRows& scan,
             const NamedTexts& identity);

  /// `values` are those of FrameValues::append(), for the frames at these positions.
  void write_values(std::span<const Index> positions, std::span<const double> values);
  void write_content(Index position, std::uint64_t content) { contents_.at(position) = content; }
  void finish(const Images& images, std::span<const results::RowLabel> skipped);

 private:
  std::string path_;
  FrameShape shape_;
  std::vector<results::RowStatus> statuses_;
  std::vector<std::uint64_t> contents_;  ///< 0 for a frame that was skipped.
  job::ScanOfRows scan_;
  std::vector<FrameQuantity> series_;
  std::vector<Index> offsets_;
  File file_;
};

/// A finished file has one hash of all that it took from its inputs, and one of the last identity that was
/// found to give the same.
inline constexpr results::HashPaths hash_paths{"/entry/reduction/content", "/entry/reduction/stamp"};
std::uint64_t content_of(std::span<const std::uint64_t> frames, const job::ScanOfRows& scan);

/// What one rank has reduced, as a file in OUTPUT.partial. No frame is in the images of two such files.
struct Partial {
  std::vector<Index> rows;
  std::vector<double> values;  ///< Those of FrameValues::append(), for these rows.
  Images images;
  std::vector<std::uint64_t> contents;  ///< Of the rows' frames. A file may lack them.
};

void save_partial(const std::string& path, const NamedTexts& identity, const Partial& partial);

/// Nothing where the file is damaged. Gives the `identity` that it was made with.
std::optional<Partial> load_partial(const std::string& path, NamedTexts& identity);

}  // namespace ringfold::reduce
