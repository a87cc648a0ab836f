// A Zarr store: values under keys such as "group/array/c/0/0", as files in a folder or members of an archive.
#pragma once

#include <memory>

#include "io/chunks/array.hpp"

namespace ringfold::io {

class ZarrStore {
 public:
  virtual ~ZarrStore() = default;

  /// Where a value lies, or would lie: a folder is not looked into, so that rank 0 need not ask after
  /// each of a million chunks. The chunk is Kind::fill, or may turn out to be, if there is no such value.
  /// An archive verifies the value's checksum, and throws CorruptData.
  virtual Chunk place(const std::string& key) = 0;
  /// The names one level below a prefix that is empty or ends in "/".
  virtual std::vector<std::string> children(const std::string& prefix) = 0;
  virtual std::optional<std::string> text(const std::string& key) = 0;
  virtual bool is_archive() const { return false; }
  /// Closes any open file.
  virtual void rest() {}
};

std::shared_ptr<ZarrStore> open_zarr_store(const std::string& path);

}  // namespace ringfold::io
