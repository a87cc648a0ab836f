// A monitor, a counter or a motor, while its values arrive.
#pragma once

#include "io/chunks/contents.hpp"
#include "io/frames/growing/watched_file.hpp"

namespace ringfold::io {

struct WantedValues {
  enum class Need {
    at_the_end,
    for_the_row,
    above_zero,  ///< For the row too, and a zero or NaN at the end of a dataset has only not been written
                 ///< yet.
  };
  std::string spec;
  Need need = Need::for_the_row;
};

/// An input, and which frames of the stack it gives.
struct InputShare {
  Address address;
  Range frames;
  Index skipped = 0;
};

class GrowingValues {
 public:
  explicit GrowingValues(WantedValues wanted) : wanted_(std::move(wanted)) {}

  /// Takes the values that have come for the frames of the inputs. A value never changes once it is taken.
  /// `frames_are_final` says that the last input has all its frames, and `is_last_look` that nothing more is
  /// waited for.
  void poll(std::span<const InputShare> inputs, bool frames_are_final, bool is_last_look);

  const WantedValues& wanted() const { return wanted_; }
  /// Of the first frames.
  const Series& series() const { return series_; }
  Index count() const { return std::ssize(series_.values); }
  /// How many there are, once their scan in another file has its end time.
  std::optional<Index> final_count() const { return final_count_; }
  const std::string& obstacle() const { return obstacle_; }

 private:
  void take(const InputShare& share, bool frames_are_final, bool is_last_look);

  WantedValues wanted_;
  Series series_;
  std::size_t input_ = 0;  ///< The first that lacks values.
  std::optional<WatchedFile> file_;
  bool is_stale_ = true;
  Index frames_asked_ = 0;
  Ration ration_;
  bool has_ended_ = false;
  std::optional<Index> final_count_;
  std::string obstacle_;
};

}  // namespace ringfold::io
