// Arrays that add something to the reading of another.
#pragma once

#include <functional>

#include "io/formats/parts/file_array.hpp"

namespace ringfold::io {

/// The worker opens the array, and finds and decodes each chunk itself. All chunks lie in the array's own
/// file.
class WorkerArray : public FileArray {
 public:
  explicit WorkerArray(const std::shared_ptr<Array>& inner) : WorkerArray(inner, inner->layout()) {}
  void read(Index chunk, std::span<std::byte> pixels) override;
  void rest() override;
  std::string codec_name() const override { return inner_->codec_name(); }

 protected:
  WorkerArray(std::shared_ptr<Array> inner, Layout layout)
      : FileArray(std::move(layout)), inner_(std::move(inner)) {}
  const Layout& stored_layout() const { return inner_->layout(); }

 private:
  std::shared_ptr<Array> inner_;
};

/// What a format's stored numbers stand for.
struct Coding {
  std::string name;
  PixelType type = PixelType::f32;
  std::function<double(double stored)> value_of;
};

std::shared_ptr<Array> decoded_array(const std::shared_ptr<Array>& stored, Coding coding);

/// For a checksum over all chunks together. `verify` runs before the first chunk is handed out; if it throws
/// CorruptData, every chunk fails with that message.
std::shared_ptr<Array> verified_array(std::shared_ptr<Array> inner, std::function<void()> verify);

}  // namespace ringfold::io
