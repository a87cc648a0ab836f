// The inside of Stack, for this layer alone.
#pragma once

#include <map>

#include "io/chunks/catalogue.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::io {

struct Stack::State {
  struct Input {
    Address address;  ///< With the path to its frames, where the format has one.
    Index frames = 0;
    Index skipped_frames = 0;  ///< Before those that the address picks.
    std::vector<std::string>
        series{};  ///< Where it stands for unopened files, which share its frames equally.
  };

  ReadOptions options;
  StackInfo info;
  std::vector<Input> inputs;
  std::vector<SourceFile> files;
  std::vector<Index> segment_files;  ///< Each segment's file; for unopened ones, the first of a run.
  Catalogue catalogue;
  std::vector<Index>
      order{};  ///< Each frame's number among the inputs laid end to end; empty if it is its own.
  std::map<std::string, Series> values_so_far{};  ///< Of a growing stack, by their spec.
};

/// Extends the last gap where the frames follow it for the same cause.
void add_gap(std::vector<Gap>& gaps, Range frames, const std::string& cause);

}  // namespace ringfold::io
