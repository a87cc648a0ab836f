// Inputs that belong to one run of a detector: masters that repeat each other, and files that interleave.
#pragma once

#include "io/chunks/contents.hpp"

namespace ringfold::io {

struct Opened {
  Address address;
  Contents contents;
  Index pattern = -1;  ///< Which of the user's folders and patterns found it; -1 if the user named it.
};

/// Drops each master whose frames another master from the same folder or pattern holds too. Refuses masters
/// that share only some. Those that the user named are kept, with a notice.
void drop_repeated_runs(std::vector<Opened>& opened, Notices& notices);

/// For each frame in the order of its run, its number among the inputs laid end to end. Empty if the inputs
/// are in that order already, or do not number their frames.
std::vector<Index> order_of_places(const std::vector<Opened>& opened, Notices& notices);

/// Puts the segments, the file of each, and the motors' values into that order.
void reorder(const std::vector<Index>& order, std::vector<Segment>& segments, std::vector<Index>& files,
             Metadata& metadata);

}  // namespace ringfold::io
