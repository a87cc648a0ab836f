// Values as bytes, for messages between the ranks of one job. Not a stored format.
//
// A struct takes part by listing its members: void fields(auto& visit) { visit(a, b, c); }
#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include "base/error.hpp"
#include "base/types.hpp"

namespace ringfold {
namespace wire {

template <class T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_pointer_v<T>;

/// Walks a value down to its scalars. `Transfer` moves raw bytes in one direction or the other.
template <class Transfer>
struct Visitor {
  Transfer transfer;

  template <class... T>
  void operator()(T&... values) {
    (visit(values), ...);
  }

 private:
  template <class T>
  void visit(std::optional<T>& value) {
    bool present = value.has_value();
    visit(present);
    if (present) visit(value ? *value : value.emplace(T{}));
  }

  template <class A, class B>
  void visit(std::pair<A, B>& value) {
    (*this)(value.first, value.second);
  }

  template <class T>
  void visit(T& value) {
    if constexpr (Scalar<T>) {
      transfer(&value, sizeof value);
    } else if constexpr (requires { value.fields(*this); }) {
      value.fields(*this);
    } else if constexpr (requires { fields(*this, value); }) {
      fields(*this, value);
    } else {
      std::size_t count = value.size();
      visit(count);
      if constexpr (requires { value.resize(count); }) {
        if (count != value.size()) value.resize(count);
      }
      if constexpr (Scalar<typename T::value_type>) {
        if (count > 0) transfer(value.data(), count * sizeof(typename T::value_type));
      } else {
        for (auto& element : value) visit(element);
      }
    }
  }
};

}  // namespace wire

template <class T>
Bytes to_wire(const T& value) {
  Bytes bytes;
  auto append = [&bytes](const void* data, std::size_t size) {
    bytes.resize(bytes.size() + size);
    std::memcpy(bytes.data() + bytes.size() - size, data, size);
  };
  wire::Visitor<decltype(append)> visitor{append};
  visitor(const_cast<T&>(value));  // fields() serves both directions; this one only reads.
  return bytes;
}

template <class T>
T from_wire(ByteView bytes) {
  auto take = [&bytes](void* data, std::size_t size) {
    if (size > bytes.size()) throw Failed("a message between ranks is cut short; run one build on all nodes");
    std::memcpy(data, bytes.data(), size);
    bytes = bytes.subspan(size);
  };
  wire::Visitor<decltype(take)> visitor{take};
  T value{};
  visitor(value);
  return value;
}

}  // namespace ringfold
