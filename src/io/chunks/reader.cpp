#include "io/chunks/reader.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>

#include "base/wire.hpp"
#include "compute/codec/bit_planes.hpp"
#include "compute/codec/block_reader.hpp"
#include "io/chunks/catalogue.hpp"
#include "io/chunks/chunk_loader.hpp"
#include "io/chunks/read_ahead.hpp"

namespace ringfold::io {
namespace {

/// A queued task and how far it has been read.
struct Job {
  Task task;
  bool is_inner = false;  ///< Stands in for an unopened group of the job behind it.
  std::size_t group = 0;
  Index frame_in_group = 0;
  Index frame = 0;
  std::size_t announced_groups = 0;
  Index announced_frames = 0;

  void advance(Index frames) {
    frame += frames;
    frame_in_group += frames;
    if (frame_in_group < task.groups[group].frames) return;
    frame_in_group = 0;
    ++group;
  }
};

Index bytes_needed(const Task& task, const Group& group, ReadMethod method) {
  if (method == ReadMethod::assembled) return group.frames * task.shape.pixels() * size_of(group.type);
  return method == ReadMethod::decoded ? task.layouts[group.parts.front().layout].chunk_bytes() : 0;
}

/// The streams behind one frame of a batch, of which one is in use.
struct Slot {
  FileStream file;
  MappedStream mapped;
  MemoryStream memory;
  Buffer fetched;
  HashedStream hashed;  ///< In front of it, if the frame's bytes are to be hashed.
};

}  // namespace

class Reader::State {
 public:
  State(const ReadOptions& options, Opener opener)
      : options_(options), loader_(options.route, std::move(opener)) {}

  void push(Task task) {
    jobs_.push_back({std::move(task)});
    if (jobs_.size() > 1) announce(lead_frames - batch_frames);
  }

  Batch next() {
    release_batch();
    announce(lead_frames);
    while (count_ < batch_frames && !jobs_.empty()) {
      Job& job = jobs_.front();
      if (job.group == job.task.groups.size()) {
        const bool ends_task = !job.is_inner;
        if (!ends_task || count_ == 0) jobs_.pop_front();
        if (ends_task) break;
      } else if (job.task.groups[job.group].unopened) {
        open_group(job);
      } else if (job.frame_in_group > 0 || begin_group(job.task, job.task.groups[job.group])) {
        add_frame(job);
      } else {
        break;
      }
    }
    return {std::span(frames_).first(count_), std::span(numbers_).first(count_)};
  }

  ChunkLoader& loader() { return loader_; }
  void set_hashing(Hashing hashing) { hashing_ = hashing; }
  std::uint64_t content(Index frame) {
    return hashing_ == Hashing::none ? 0 : slots_[frame].hashed.content();
  }

  void clear() {
    jobs_.clear();
    count_ = 0;
    release_batch();
    loader_.close_all();
  }

 private:
  /// From the start of the present batch, this many frames have been asked of the system.
  static constexpr Index lead_frames = 3 * batch_frames;

  void release_batch() {
    for (Index i = 0; i < batch_frames; ++i) {
      if (i < count_ && frames_[i].error.empty() &&
          (frames_[i].bytes == &slots_[i].mapped || slots_[i].hashed.watches(slots_[i].mapped))) {
        check_consumed(slots_[i].mapped);
      }
      slots_[i].mapped.close();
      slots_[i].file.close();
    }
    count_ = 0;
    const bool in_group = !jobs_.empty() && jobs_.front().frame_in_group > 0 && !pixels_.empty();
    if (in_group) std::swap(buffers_.front(), buffers_[buffers_used_ - 1]);
    buffers_used_ = in_group ? 1 : 0;
  }

  /// A frame that was used without its closing window() may have been zeros.
  static void check_consumed(const MappedStream& stream) {
    if (stream.has_faulted()) stream.verify();
  }

  void announce(Index frames_wanted) {
    for (Job& job : jobs_) {
      while (job.announced_groups < job.task.groups.size() &&
             job.announced_frames - job.frame < frames_wanted) {
        const Group& group = job.task.groups[job.announced_groups++];
        job.announced_frames += group.frames;
        try {
          if (!job.is_inner) announce(job.task, group);
        } catch (const Error&) {
          continue;  // Reading the group will meet the error again, and report it.
        }
      }
      frames_wanted -= std::ssize(job.task.frames) - job.frame;
      if (frames_wanted <= 0) break;
    }
    try {
      read_ahead_.flush();
    } catch (const Error&) {
      return;  // Likewise.
    }
  }

  void announce(const Task& task, const Group& group) {
    if (group.unopened && group.frames == group.unopened->frames_expected) {
      const auto file = loader_.file(group.unopened->path);
      read_ahead_.add(file, 0, std::min(file->size(), options_.memory_bytes));
    }
    for (const Part& part : group.parts) {
      const Layout& layout = task.layouts[part.layout];
      for (const auto& entry : part.chunks) {
        if (entry.second.kind != Chunk::Kind::bytes) continue;
        const auto extent = loader_.extent_of(layout, entry.second);
        if (!extent.file) continue;
        if (!layout.chain.empty() || !layout.has_whole_frames()) {
          read_ahead_.add(extent.file, extent.offset, extent.length);
          continue;
        }
        for (const Index place : part.places) {
          read_ahead_.add(extent.file, extent.offset + place * layout.frame_bytes(), layout.frame_bytes());
        }
      }
    }
  }

  /// Opens a file that rank 0 did not, and puts a job for its frames in front.
  void open_group(Job& job) {
    Group& group = job.task.groups[job.group];
    const Unopened file = *std::exchange(group.unopened, std::nullopt);
    try {
      const Contents& contents = loader_.contents({file.path});
      if (contents.shape != job.task.shape)
        throw Failed("it has frames of {}, but the series began with {}", contents.shape.text(),
                     job.task.shape.text());
      if (contents.frames() != file.frames_expected)
        throw Failed("it holds {} frames, but the first file of its series holds {}; pass --open-every-file",
                     contents.frames(), file.frames_expected);
      Task inner = Catalogue(contents.shape, contents.segments, options_.memory_bytes).describe(file.frames);
      std::copy_n(job.task.frames.begin() + job.frame, group.frames, inner.frames.begin());
      job.advance(group.frames);
      jobs_.push_front({std::move(inner), true});
    } catch (const Error& error) {
      group.error = error.what();
      group.fault = fault_of(error);
    }
  }

  /// Decodes what the group needs. Returns false if that must wait for the memory of the present batch.
  bool begin_group(const Task& task, const Group& group) {
    pixels_ = {};
    error_ = group.error;
    fault_ = group.fault;
    by_pixels_ = hashing_ != Hashing::none && is_hashed_by_pixels(task, group);
    loader_.hash = hashing_ != Hashing::none && !by_pixels_ ? std::optional<std::uint64_t>(0) : std::nullopt;
    try {
      method_ = read_method_of(task, group);
      if (method_ == ReadMethod::decoded && holds_blosc_planes(task, group.parts.front()))
        method_ = ReadMethod::streamed;
      const Index needed = bytes_needed(task, group, method_);
      if (needed == 0) return true;
      if (hashing_ == Hashing::alone && !by_pixels_) {
        loader_.hash_chunks(task, group);
        return true;
      }
      if (!take_buffer(needed)) return false;
      if (method_ == ReadMethod::assembled) {
        loader_.assemble(task, group, pixels_);
      } else {
        loader_.decode(task, group.parts.front(), 0, pixels_);
      }
    } catch (const Error& error) {
      method_ = ReadMethod::failed;
      error_ = error.what();
      fault_ = fault_of(error);
      if (loader_.hash) hash_failed_chunks(task, group);
    }
    return true;
  }

  /// Chunks that do not decode have a content all the same, which changes if they are mended.
  void hash_failed_chunks(const Task& task, const Group& group) {
    try {
      loader_.hash_chunks(task, group);
    } catch (const Error&) {
      loader_.hash.reset();
    }
  }

  /// `skipped` is that of the chunk which the frame's bytes are, if they are one.
  void hash_frame(const Job& job, std::uint32_t skipped, Slot& slot, Frame& frame) const {
    const Group& group = job.task.groups[job.group];
    const bool is_chunk = method_ == ReadMethod::streamed || method_ == ReadMethod::fetched;
    if (!is_chunk && loader_.hash)
      return slot.hashed.set(*loader_.hash + hash_of_arrangement(job.task, group, job.frame_in_group));
    if (frame.bytes == nullptr) return slot.hashed.set(hash_of_fault(frame.fault));
    if (by_pixels_) {
      slot.hashed.watch(*frame.bytes, hash_of_pixel_format(job.task.shape, group.type), 0);
    } else {
      slot.hashed.watch(*frame.bytes, add_decoding(0, job.task.layouts[group.parts.front().layout], skipped),
                        hash_of_arrangement(job.task, group, job.frame_in_group));
    }
    frame.bytes = &slot.hashed;
  }

  bool holds_blosc_planes(const Task& task, const Part& part) {
    const Layout& layout = task.layouts[part.layout];
    const Chunk& chunk = part.chunks.front().second;
    if (chunk.kind != Chunk::Kind::bytes || kernel_encoding(layout, chunk.skipped) != Encoding::blosc_planes)
      return false;
    const auto extent = loader_.extent_of(layout, chunk);
    std::array<std::byte, codec::blosc_header_bytes> header{};
    return extent.file && extent.length >= std::ssize(header) &&
           extent.file->read_some(extent.offset, header) == std::ssize(header) &&
           codec::is_blosc_planes(header, size_of(layout.type));
  }

  bool take_buffer(Index size) {
    const auto held = [this](Index buffers) {
      Index bytes = 0;
      for (Index i = 0; i < buffers; ++i) bytes += buffers_[i].capacity();
      return bytes;
    };
    if (buffers_used_ > 0 && held(buffers_used_) + size > options_.memory_bytes) return false;
    Buffer& buffer = buffers_[buffers_used_++];
    if (buffer.capacity() < size && held(batch_frames) + size > options_.memory_bytes) {
      std::for_each(buffers_.begin() + buffers_used_, buffers_.end(), [](Buffer& idle) { idle = Buffer(); });
    }
    pixels_ = buffer.take(size);
    return true;
  }

  void add_frame(Job& job) {
    const Group& group = job.task.groups[job.group];
    Frame& frame = frames_[count_];
    Slot& slot = slots_[count_];
    frame = {nullptr, Encoding::pixels, group.type, error_,
             method_ == ReadMethod::failed ? fault_ : Fault::corrupt};
    std::uint32_t skipped = 0;
    try {
      if (method_ == ReadMethod::streamed) {
        skipped = group.parts.front().chunks.front().second.skipped;
        stream(job.task, group.parts.front(), job.frame_in_group, slot, frame);
      } else if (method_ == ReadMethod::fetched) {
        skipped = fetch(job.task, group.parts.front(), slot, frame);
      } else if (method_ != ReadMethod::failed && !pixels_.empty()) {
        const Index size = job.task.shape.pixels() * size_of(group.type);
        const Index place = method_ == ReadMethod::decoded ? group.parts.front().places[job.frame_in_group]
                                                           : job.frame_in_group;
        slot.memory = MemoryStream(pixels_.subspan(place * size, size));
        frame.bytes = &slot.memory;
      }
    } catch (const Error& error) {
      frame.error = error.what();
      frame.fault = fault_of(error);
    }
    if (hashing_ != Hashing::none) hash_frame(job, skipped, slot, frame);
    numbers_[count_++] = job.task.frames[job.frame];
    job.advance(1);
  }

  static void require_plain_size(const Layout& layout, Index stored) {
    if (stored != layout.chunk_bytes())
      throw CorruptData("an uncompressed chunk has {} bytes where {} are expected", stored,
                        layout.chunk_bytes());
  }

  void stream(const Task& task, const Part& part, Index frame_in_group, Slot& slot, Frame& frame) {
    const Layout& layout = task.layouts[part.layout];
    const Chunk& chunk = part.chunks.front().second;
    auto extent = loader_.extent_of(layout, chunk);
    if (!extent.file) throw Failed("{} was removed while it was being read", chunk.file);
    if (const auto encoding = kernel_encoding(layout, chunk.skipped)) {
      frame.encoding = *encoding;
    } else {
      require_plain_size(layout, extent.length);
      extent.length = layout.frame_bytes();
      extent.offset += part.places[frame_in_group] * extent.length;
    }
    if (options_.route == Route::mmap) {
      slot.mapped.open(std::move(extent.file), extent.offset, extent.length);
      frame.bytes = &slot.mapped;
    } else {
      slot.file.open(std::move(extent.file), extent.offset, extent.length);
      frame.bytes = &slot.file;
    }
  }

  /// Returns the steps that were skipped.
  std::uint32_t fetch(const Task& task, const Part& part, Slot& slot, Frame& frame) {
    const Layout& layout = task.layouts[part.layout];
    const Array::Stored stored = loader_.array(task, part).fetch(part.chunks.front().first, slot.fetched);
    if (const auto encoding = kernel_encoding(layout, stored.skipped)) {
      frame.encoding = *encoding;
    } else {
      require_plain_size(layout, std::ssize(stored.bytes));
    }
    slot.memory = MemoryStream(stored.bytes);
    frame.bytes = &slot.memory;
    return stored.skipped;
  }

  ReadOptions options_;
  Hashing hashing_ = Hashing::none;
  ChunkLoader loader_;
  ReadAhead read_ahead_;
  std::deque<Job> jobs_;

  // The group that is being handed out.
  ReadMethod method_ = ReadMethod::failed;
  std::string error_;
  Fault fault_ = Fault::corrupt;
  std::span<std::byte> pixels_;
  bool by_pixels_ = false;

  // The batch.
  Index count_ = 0;
  std::array<Frame, batch_frames> frames_;
  std::array<Index, batch_frames> numbers_{};
  std::array<Slot, batch_frames> slots_;
  std::array<Buffer, batch_frames> buffers_;
  Index buffers_used_ = 0;
};

Reader::Reader(const ReadOptions& options, Opener opener)
    : state_(std::make_unique<State>(options, std::move(opener))) {}
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

void Reader::push(ByteView task) { state_->push(from_wire<Task>(task)); }
void Reader::push(Task task) { state_->push(std::move(task)); }
Batch Reader::next() { return state_->next(); }
std::shared_ptr<const InputFile> Reader::file(const std::string& path) { return state_->loader().file(path); }
void Reader::set_hashing(Hashing hashing) { state_->set_hashing(hashing); }
std::uint64_t Reader::content(Index frame_in_batch) { return state_->content(frame_in_batch); }
void Reader::clear() { state_->clear(); }

bool copy_pixels(Frame& frame, PixelType type, std::span<std::byte> pixels) {
  if (!frame.error.empty()) return false;
  try {
    if (frame.type != type)
      throw Failed("its pixels are {}, but those before it are {}", name_of(frame.type), name_of(type));
    if (frame.encoding != Encoding::pixels) {
      codec::decode_planes(*frame.bytes, frame.encoding, size_of(type), pixels);
    } else {
      if (frame.bytes->size() != std::ssize(pixels))
        throw Failed("it has {} bytes, not {}", frame.bytes->size(), pixels.size());
      for (Index done = 0; done < std::ssize(pixels);) {
        const ByteView piece = frame.bytes->window(done, 1);
        std::memcpy(pixels.data() + done, piece.data(), piece.size());
        done += std::ssize(piece);
      }
    }
    frame.bytes->confirm();
  } catch (const Error& error) {
    frame.error = error.what();
    frame.fault = fault_of(error);
  }
  return frame.error.empty();
}

}  // namespace ringfold::io
