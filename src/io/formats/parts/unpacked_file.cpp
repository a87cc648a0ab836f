#include "io/formats/parts/unpacked_file.hpp"

#define ZLIB_CONST
#include <bzlib.h>
#include <sys/mman.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/formats/parts/binary.hpp"

namespace ringfold::io {
namespace {

constexpr std::string_view gzip_mark = "\x1f\x8b\x08";
constexpr std::string_view bzip2_mark = "BZh";

/// What one call of a decompressor did.
struct Progress {
  Index consumed = 0;
  Index produced = 0;
  bool has_ended = false;  ///< The stream is complete, and its checksum is right.
  bool has_failed = false;
};

class GzipStream {
 public:
  static constexpr std::string_view mark = gzip_mark;
  GzipStream() {
    constexpr int with_gzip_wrapper = 16 + MAX_WBITS;
    if (inflateInit2(&stream_, with_gzip_wrapper) != Z_OK) throw Failed("zlib cannot start: out of memory");
  }
  GzipStream(const GzipStream&) = delete;
  ~GzipStream() { inflateEnd(&stream_); }

  Progress step(ByteView in, std::span<std::byte> out) {
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    return {std::ssize(in) - stream_.avail_in, std::ssize(out) - stream_.avail_out, status == Z_STREAM_END,
            status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR};
  }

 private:
  z_stream stream_{};
};

class Bzip2Stream {
 public:
  static constexpr std::string_view mark = bzip2_mark;
  Bzip2Stream() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw Failed("bzip2 cannot start: out of memory");
  }
  Bzip2Stream(const Bzip2Stream&) = delete;
  ~Bzip2Stream() { BZ2_bzDecompressEnd(&stream_); }

  Progress step(ByteView in, std::span<std::byte> out) {
    stream_.next_in = const_cast<char*>(as_text(in).data());  // It is only read.
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<char*>(out.data());
    stream_.avail_out = out.size();
    const int status = BZ2_bzDecompress(&stream_);
    return {std::ssize(in) - stream_.avail_in, std::ssize(out) - stream_.avail_out, status == BZ_STREAM_END,
            status != BZ_OK && status != BZ_STREAM_END};
  }

 private:
  bz_stream stream_{};
};

/// A file in memory, under the name of the one that it was unpacked from.
class UnpackedFile final : public InputFile {
 public:
  UnpackedFile(const std::shared_ptr<const InputFile>& packed, std::string_view packing)
      : InputFile(packed->path()), origin_(packed->status()) {
    const int descriptor = memfd_create("unpacked", MFD_CLOEXEC);
    if (descriptor < 0) {
      const int code = errno;
      throw IoError(code, "cannot make room to unpack " + path());
    }
    File::operator=(adopt(descriptor, packed->path()));
    FileStream in(packed, 0, origin_.size);
    const std::string_view fault = packing == "gzip" ? fill<GzipStream>(in) : fill<Bzip2Stream>(in);
    if (!fault.empty()) damage_ = fmt::format("{} is {} ({}); copy it again", path(), fault, packing);
  }

  const std::string& damage() const { return damage_; }
  bool comes_from(const InputFile& packed) const {
    const FileStatus now = packed.status();
    return packed.path() == path() && now.same_file(origin_) && now.size == origin_.size &&
           now.modified_ns == origin_.modified_ns;
  }

 private:
  /// Parallel compressors write many streams, end to end. Returns what is wrong, if anything.
  template <class Stream>
  std::string_view fill(FileStream& in) {
    Buffer buffer;
    const auto piece = buffer.take(1 << 18);
    Index consumed = 0;
    Index produced = 0;
    while (as_text(in.window(consumed, std::ssize(Stream::mark))).starts_with(Stream::mark)) {
      Stream stream;
      for (Progress progress; !progress.has_ended;) {
        progress = stream.step(in.window(consumed, 1), piece);
        if (produced + progress.produced > unpacked_bytes_limit) {
          throw Refused("{} unpacks to more than {} GiB, the limit for a compressed file; unpack it first",
                        path(), unpacked_bytes_limit >> 30);
        }
        write(produced, piece.first(progress.produced));
        consumed += progress.consumed;
        produced += progress.produced;
        if (progress.has_failed) return "damaged: its data or their checksum is wrong";
        if (!progress.has_ended && progress.consumed + progress.produced == 0)
          return "cut short, so its checksum cannot be verified";
      }
    }
    // Tapes pad a file with zeros. Anything else may be the remains of a further stream.
    const bool is_padding =
        as_text(in.window(consumed, 16)).find_first_not_of('\0') == std::string_view::npos;
    return is_padding ? "" : "damaged: other bytes follow its compressed data";
  }

  FileStatus origin_;
  std::string damage_;
};

using KeptFiles = std::deque<std::shared_ptr<const UnpackedFile>>;  ///< The newest is first.

std::shared_ptr<KeptFiles> kept_files() {
  thread_local std::weak_ptr<KeptFiles> current;
  auto files = current.lock();
  if (!files) current = files = std::make_shared<KeptFiles>();
  return files;
}

/// Leaves a few, for jobs that read the files of several detectors in turn.
void make_room(KeptFiles& files) {
  constexpr std::size_t most_files = 3;
  std::size_t count = 0;
  for (Index bytes = 0; count < std::min(most_files, files.size()); ++count) {
    if ((bytes += files[count]->size()) > unpacked_bytes_limit / 4) break;
  }
  files.resize(count);
}

std::string_view packing_by_name(const std::string& path) {
  const std::string name = lower_case(path);
  return name.ends_with(".gz") ? "gzip" : name.ends_with(".bz2") ? "bzip2" : "";
}

}  // namespace

std::string_view packing_of(const std::string& path, ByteView head) {
  const std::string_view packing = packing_by_name(path);
  return as_text(head).starts_with(packing == "gzip" ? gzip_mark : bzip2_mark) ? packing : "";
}

Unpacked unpack(const std::string& path) {
  const auto file = std::make_shared<const InputFile>(path);
  if (packing_by_name(path).empty()) return {file};
  std::array<std::byte, 3> head{};
  file->read_some(0, head);
  const std::string_view packing = packing_of(path, head);
  if (packing.empty()) return {file};

  const auto kept = kept_files();
  for (const auto& unpacked : *kept) {
    if (unpacked->comes_from(*file)) return {unpacked, packing, unpacked->damage()};
  }
  make_room(*kept);
  kept->push_front(std::make_shared<const UnpackedFile>(file, packing));
  return {kept->front(), packing, kept->front()->damage()};
}

std::shared_ptr<void> keep_unpacked_files() { return kept_files(); }

}  // namespace ringfold::io
