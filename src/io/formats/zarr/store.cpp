#include "io/formats/zarr/store.hpp"

#include "base/file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/formats/parts/binary.hpp"
#include "io/formats/parts/zip.hpp"

namespace ringfold::io {
namespace {

class FolderStore final : public ZarrStore {
 public:
  explicit FolderStore(const std::string& path) : root_(path.ends_with('/') ? path : path + "/") {}

  Chunk place(const std::string& key) override {
    return {.file = root_ + key, .length = Chunk::whole_file, .fill_if_absent = true};
  }

  std::vector<std::string> children(const std::string& prefix) override {
    std::vector<std::string> names = list_directory(root_ + prefix);
    std::erase_if(names, [&](const std::string& name) {
      return !file_status(root_ + prefix + name).value_or(FileStatus{}).is_directory;
    });
    return names;
  }

  std::optional<std::string> text(const std::string& key) override {
    if (!file_exists(root_ + key)) return std::nullopt;
    return read_text_file(root_ + key, limits::header_bytes);
  }

 private:
  std::string root_;
};

class ZipStore final : public ZarrStore {
 public:
  explicit ZipStore(std::string path) : path_(std::move(path)), members_(read_zip_directory(file())) {}

  Chunk place(const std::string& key) override {
    const auto found = members_.find(key);
    if (found == members_.end()) return {.kind = Chunk::Kind::fill};
    const ZipMember& member = found->second;
    if (member.method != ZipMember::stored)
      throw Refused("{} is a compressed archive, so its chunks cannot be read in place; unzip it", path_);
    return {.offset = zip_data_offset(file(), member), .length = member.bytes};
  }

  std::vector<std::string> children(const std::string& prefix) override {
    std::vector<std::string> names;
    for (auto member = members_.lower_bound(prefix);
         member != members_.end() && member->first.starts_with(prefix); ++member) {
      const auto slash = member->first.find('/', prefix.size());
      if (slash == std::string::npos) continue;
      std::string name = member->first.substr(prefix.size(), slash - prefix.size());
      if (names.empty() || names.back() != name) names.push_back(std::move(name));
    }
    return names;
  }

  std::optional<std::string> text(const std::string& key) override {
    const Chunk value = place(key);
    if (value.kind == Chunk::Kind::fill) return std::nullopt;
    limits::check(value.length, limits::header_bytes, path_ + ": the metadata's bytes");
    return std::string(as_text(file().read(value.offset, value.length)));
  }

  void rest() override { file_.reset(); }

 private:
  const InputFile& file() { return file_ ? *file_ : file_.emplace(path_); }

  std::string path_;
  std::optional<InputFile> file_;
  ZipDirectory members_;
};

}  // namespace

std::shared_ptr<ZarrStore> open_zarr_store(const std::string& path) {
  if (file_status(path).value_or(FileStatus{}).is_directory) return std::make_shared<FolderStore>(path);
  return std::make_shared<ZipStore>(path);
}

}  // namespace ringfold::io
