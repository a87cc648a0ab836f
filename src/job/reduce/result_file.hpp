// The files that `reduce` writes. Each frame's values go to the disk as they come.
#pragma once

#include "base/file.hpp"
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
  void finish(const Images& images, std::span<const results::RowLabel> skipped);

 private:
  std::string path_;
  FrameShape shape_;
  std::vector<results::RowStatus> statuses_;
  std::vector<results::Series> motors_;
  std::vector<FrameQuantity> series_;
  std::vector<Index> offsets_;
  File file_;
};

/// Throws, saying what differs, unless the file was made with this identity. Returns its skipped frames.
Index check_finished(const std::string& path, const NamedTexts& identity);

/// What one rank has reduced, as a file in OUTPUT.partial. No frame is in the images of two such files.
struct Partial {
  std::vector<Index> rows;
  std::vector<double> values;  ///< Those of FrameValues::append(), for these rows.
  Images images;
};

void save_partial(const std::string& path, const NamedTexts& identity, const Partial& partial);

/// Nothing where the file is damaged. Throws Refused where it was made with another identity.
std::optional<Partial> load_partial(const std::string& path, const NamedTexts& identity);

}  // namespace ringfold::reduce
