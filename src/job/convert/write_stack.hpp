// Writes a stack. Every rank compresses its chunks and writes them: a Zarr chunk to a file of its own, and an
// HDF5 chunk to the place that the root gives it.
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
