#include "io/formats/zarr/store.hpp"

#include <set>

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

  bool is_archive() const override { return true; }

  Chunk place(const std::string& key) override {
    const auto found = members_.find(key);
    if (found == members_.end()) {
      verify_names();
      return {.kind = Chunk::Kind::fill};
    }
    const ZipMember& member = found->second;
    if (member.method != ZipMember::stored) {
      throw Refused("{} is a compressed archive, so its chunks cannot be read in place; unzip it", path_);
    }
    const Index offset = zip_data_offset(file(), member);
    if (!verified_.contains(&member)) verify(key, member, offset);
    return {.offset = offset, .length = member.bytes};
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
    if (!members_.contains(key)) return std::nullopt;
    const Chunk value = place(key);
    limits::check(value.length, limits::header_bytes, path_ + ": the metadata's bytes");
    return std::string(as_text(file().read(value.offset, value.length)));
  }

  void rest() override {
    file_.reset();
    piece_ = {};
  }

 private:
  const InputFile& file() { return file_ ? *file_ : file_.emplace(path_); }

  void verify(const std::string& key, const ZipMember& member, Index offset) {
    constexpr Index piece_bytes = 1 << 20;
    std::uint32_t crc = 0;
    for (Index done = 0; done < member.bytes; done += piece_bytes) {
      const auto piece = piece_.take(std::min(piece_bytes, member.bytes - done));
      file().read(offset + done, piece);
      crc = zip_checksum(piece, crc);
    }
    verify_zip_name(file(), key, member);
    if (crc != member.crc32) throw CorruptData("the checksum of {} in {} is wrong", in_quotes(key), path_);
    verified_.insert(&member);
  }

  /// A chunk whose name is damaged would pass for an absent one.
  void verify_names() {
    if (has_verified_names_) return;
    for (const auto& [name, member] : members_) verify_zip_name(file(), name, member);
    has_verified_names_ = true;
  }

  std::string path_;
  std::optional<InputFile> file_;
  ZipDirectory members_;
  std::set<const ZipMember*> verified_;
  bool has_verified_names_ = false;
  Buffer piece_;
};

}  // namespace

std::shared_ptr<ZarrStore> open_zarr_store(const std::string& path) {
  if (file_status(path).value_or(FileStatus{}).is_directory) return std::make_shared<FolderStore>(path);
  return std::make_shared<ZipStore>(path);
}

}  // namespace ringfold::io
