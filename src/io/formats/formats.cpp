#include "io/formats/compressed.hpp"
#include "io/formats/format.hpp"
#include "io/formats/hdf5/hdf5.hpp"
#include "io/formats/images/images.hpp"
#include "io/formats/npy/numpy.hpp"
#include "io/formats/raw/raw.hpp"
#include "io/formats/zarr/zarr.hpp"

namespace ringfold::io {

std::span<const Format> formats() {
  // What the user says goes first, then the marks inside files, and last the formats known by name
  // alone, or by a mark that plain pixels may have too.
  static const std::vector<Format> all{
      compressed_format(), described_raw_format(), npy_format(),        zarr_format(),  npz_format(),
      tiff_format(),       gel_format(),           fit2d_mask_format(), blo_format(),   mib_format(),
      smv_format(),        bruker_format(),        ge_format(),         edf_format(),   cbf_format(),
      seq_format(),        hdf5_format(),          tvips_format(),      empad_format(), mar345_format()};
  return all;
}

}  // namespace ringfold::io
