// The inside of Stack, for this layer alone.
#pragma once

#include "io/chunks/catalogue.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::io {

struct Stack::State {
  struct Input {
    Address address;  ///< With the path to its frames, where the format has one.
    Index frames = 0;
  };

  ReadOptions options;
  StackInfo info;
  std::vector<Input> inputs;
  std::vector<SourceFile> files;
  std::vector<Index> segment_files;  ///< Each segment's file; for unopened ones, the first of a run.
  Catalogue catalogue;
};

/// Extends the last gap where the frames follow it for the same cause.
void add_gap(std::vector<Gap>& gaps, Range frames, const std::string& cause);

}  // namespace ringfold::io
