// Which of a container's arrays holds the frames, when the user has named none.
#pragma once

#include <string>
#include <vector>

#include "io/chunks/contents.hpp"

namespace ringfold::io {

/// An array with two axes or more.
struct FoundArray {
  /// What the container says that it is.
  enum class Role : std::uint8_t {
    unknown,
    other,   ///< Not frames: spectra, say.
    data,    ///< The data of a detector or of a plot.
    signal,  ///< The data of the whole file.
  };

  std::string name;
  std::vector<Index> shape;  ///< An extent is 0 where it is not known.
  Role role = Role::unknown;
};

/// A declared array goes before the others, and a stack before a single image. Darks, flats, masks and tables
/// are passed over, unless a correction is being read. A guess gets a notice. Throws Refused, with a list.
/// `revisions` are for Metadata.
FoundArray choose_array(const std::string& path, const std::vector<FoundArray>& arrays,
                        const ReadOptions& options, Notices& notices, std::vector<std::string>& revisions);

/// For a container that declares nothing: an array called "data" counts as declared.
FoundArray named_array(std::string name, std::vector<Index> shape);

/// Whether the path says that the array is a dark, a flat, a mask or the like.
bool is_named_as_correction(const std::string& path);

/// "darkImage_02" has the words "dark" and "image".
std::vector<std::string> words_of(const std::string& name);

/// The first few names, for a message.
std::string list_arrays(const std::vector<std::string>& names);
/// The first few addresses and shapes, each on a new line.
std::string list_addresses(const std::string& path, const std::vector<FoundArray>& arrays);

}  // namespace ringfold::io
