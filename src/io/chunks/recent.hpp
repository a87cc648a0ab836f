#pragma once

#include <algorithm>
#include <utility>

#include "base/types.hpp"

namespace ringfold::io {

/// The few values that were used last.
template <class Key, class Value>
class Recent {
 public:
  explicit Recent(Index capacity) : capacity_(capacity) {}

  /// Calls `make` if there is none for `key`. The reference holds until the next call.
  template <class Make>
  Value& get(const Key& key, Make make) {
    const auto found =
        std::find_if(entries_.begin(), entries_.end(), [&](const auto& entry) { return entry.first == key; });
    if (found != entries_.end()) {
      std::rotate(entries_.begin(), found, found + 1);
    } else {
      if (std::ssize(entries_) >= capacity_) entries_.pop_back();
      entries_.emplace(entries_.begin(), key, make());
    }
    return entries_.front().second;
  }
  void clear() { entries_.clear(); }

 private:
  Index capacity_;
  std::vector<std::pair<Key, Value>> entries_;
};

}  // namespace ringfold::io
