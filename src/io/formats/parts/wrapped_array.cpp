#include "io/formats/parts/wrapped_array.hpp"

#include <algorithm>
#include <array>

#include "io/chunks/pixels.hpp"

namespace ringfold::io {
namespace {

Layout with_type(Layout layout, PixelType type) {
  layout.type = type;
  layout.chain.clear();
  return layout;
}

class DecodedArray final : public WorkerArray {
 public:
  DecodedArray(const std::shared_ptr<Array>& stored, Coding coding)
      : WorkerArray(stored, with_type(stored->layout(), coding.type)), coding_(std::move(coding)) {}
  std::string codec_name() const override {
    const std::string storage = WorkerArray::codec_name();
    return storage == "none" ? coding_.name : coding_.name + " + " + storage;
  }

  void read(Index chunk, std::span<std::byte> pixels) override {
    const PixelType stored_type = stored_layout().type;
    const auto codes = codes_.take(stored_layout().chunk_bytes());
    WorkerArray::read(chunk, codes);
    std::array<double, 1024> values{};
    std::byte* const value_bytes = std::as_writable_bytes(std::span(values)).data();
    const Index total = std::ssize(codes) / size_of(stored_type);
    for (Index done = 0; done < total; done += std::ssize(values)) {
      const Index count = std::min(std::ssize(values), total - done);
      convert_pixels(&codes[done * size_of(stored_type)], stored_type, value_bytes, PixelType::f64, count);
      std::transform(values.begin(), values.begin() + count, values.begin(), coding_.value_of);
      convert_pixels(value_bytes, PixelType::f64, &pixels[done * size_of(coding_.type)], coding_.type, count);
    }
  }

  void rest() override {
    codes_ = {};
    WorkerArray::rest();
  }

 private:
  Coding coding_;
  Buffer codes_;
};

class VerifiedArray final : public Array {
 public:
  VerifiedArray(std::shared_ptr<Array> inner, std::function<void()> verify)
      : Array(inner->layout()), inner_(std::move(inner)), verify_(std::move(verify)) {}

  Chunk locate(Index chunk) override {
    try {
      if (verify_) verify_();
    } catch (const CorruptData& error) {
      damage_ = error.what();
    }
    verify_ = nullptr;
    if (!damage_.empty()) throw CorruptData(damage_);
    return inner_->locate(chunk);
  }
  void read(Index chunk, std::span<std::byte> pixels) override { inner_->read(chunk, pixels); }
  void rest() override { inner_->rest(); }
  std::string codec_name() const override { return inner_->codec_name(); }

 private:
  std::shared_ptr<Array> inner_;
  std::function<void()> verify_;
  std::string damage_;
};

}  // namespace

void WorkerArray::read(Index chunk, std::span<std::byte> pixels) {
  const Layout& stored = inner_->layout();
  const Chunk place = inner_->locate(chunk);
  if (place.kind == Chunk::Kind::fill) return fill_pixels(place.fill, stored.type, pixels);
  if (place.kind != Chunk::Kind::bytes) return inner_->read(chunk, pixels);
  if (stored.chain.empty() && place.length == std::ssize(pixels)) return file()->read(place.offset, pixels);
  stored.check_stored_size(place.length);
  codec::decode(stored.chain, place.skipped, stored_bytes(place.offset, place.length), pixels);
}

void WorkerArray::rest() {
  inner_->rest();
  FileArray::rest();
}

std::shared_ptr<Array> decoded_array(const std::shared_ptr<Array>& stored, Coding coding) {
  return std::make_shared<DecodedArray>(stored, std::move(coding));
}

std::shared_ptr<Array> verified_array(std::shared_ptr<Array> inner, std::function<void()> verify) {
  return std::make_shared<VerifiedArray>(std::move(inner), std::move(verify));
}

}  // namespace ringfold::io
