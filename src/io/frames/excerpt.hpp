// A task whose chunks the worker looks up itself. It costs rank 0 little, however many frames it has: it only
// says which run of which array they are.
#pragma once

#include "io/chunks/catalogue.hpp"
#include "io/chunks/recent.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::io {

/// In place of Stack::describe(). Nothing if a frame lies in an array that only rank 0 can look into.
std::optional<Bytes> excerpt_of(const Stack& stack, std::span<const Index> frames);

/// The worker's side. It reads the arrays' indexes through the reader's open files, and opens none itself.
class ExcerptLister {
 public:
  /// Borrows the reader.
  explicit ExcerptLister(Reader& reader) : reader_(reader) {}

  /// What Stack::describe() gives for the same frames.
  Task describe(ByteView excerpt);
  void close() { arrays_.clear(); }

 private:
  Reader& reader_;
  Recent<Bytes, std::shared_ptr<Array>> arrays_{std::min<Index>(open_file_allowance(), 16)};
};

}  // namespace ringfold::io
