// Writes a stack with every rank compressing. A Zarr chunk goes straight to its file. An HDF5 chunk goes to
// the root, compressed, since its place in the file depends on the sizes of those before it.
#pragma once

#include "job/convert/stack_file.hpp"
#include "job/pass/scan.hpp"

namespace ringfold::convert {

/// Only the root's counts.
struct StackToWrite {
  StackFile file;
  results::Destination destination;
  job::PassPlan plan;
  job::ScanOfRows scan;
  std::optional<Image<std::uint8_t>> pixel_mask;  ///< Only a NeXus file has a place for it.
  io::DeclaredInvalid invalid;                    ///< Likewise, and only for its limits and codes.
};

/// Collective. The source has one frame for each row.
void write_stack(job::Team& team, job::Source& source, StackToWrite& stack, const Observer& observer,
                 job::Report& report);

}  // namespace ringfold::convert
