// Steps that only move bytes.
#include <algorithm>
#include <numeric>
#include <type_traits>

#include "compute/codec/steps.hpp"

namespace ringfold::codec {
namespace {

/// Passes the common widths as constants, so that the compiler can vectorise.
template <class Function>
void with_width(Index width, Function function) {
  // clang-format off
  switch (width) {
    case 1: return function(std::integral_constant<Index, 1>{});
    case 2: return function(std::integral_constant<Index, 2>{});
    case 4: return function(std::integral_constant<Index, 4>{});
    case 8: return function(std::integral_constant<Index, 8>{});
    default: return function(width);
  }
  // clang-format on
}

/// Fills each place (element, byte) by `move`, and copies the bytes that make no whole element.
template <class Move>
Index move_bytes(const Step& step, ByteView in, Out out, Move move) {
  out = room_for(std::ssize(in), out);
  const Index count = std::ssize(in) / step.element_bytes;
  with_width(step.element_bytes, [&](auto width) {
    const std::byte* __restrict from = in.data();
    std::byte* __restrict to = out.data();
    const Index elements = count;
    for (Index i = 0; i < elements; ++i) {
      for (Index byte = 0; byte < width; ++byte)
        move(from, to, i * width, byte, Index{width}, byte * elements + i);
    }
  });
  const Index whole = count * step.element_bytes;
  return whole + copy_bytes(in.subspan(whole), out.subspan(whole));
}

/// The distance in stored elements between neighbours along each decoded axis.
std::vector<Index> stored_strides(const Step& step, Index bytes) {
  std::vector<Index> axes(step.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (axes.size() < 2 ||
      !std::is_permutation(axes.begin(), axes.end(), step.order.begin(), step.order.end())) {
    throw CorruptData("its order of axes is no permutation");
  }
  std::vector<Index> strides(axes.size());
  Index elements = 1;
  for (auto axis = step.order.rbegin(); axis != step.order.rend(); ++axis) {
    strides[*axis] = elements;
    if (step.shape[*axis] < 1 || step.shape[*axis] > bytes / elements)
      throw CorruptData("it is too short for its shape");
    elements *= step.shape[*axis];
  }
  expect_size(bytes, elements * step.element_bytes);
  return strides;
}

}  // namespace

Index decode_shuffle(const Step& step, ByteView in, Out out) {
  return move_bytes(step, in, out,
                    [](const std::byte* from, std::byte* to, Index element, Index byte, Index,
                       Index shuffled) { to[element + byte] = from[shuffled]; });
}

Index encode_shuffle(const Step& step, ByteView in, Out out) {
  return move_bytes(step, in, out,
                    [](const std::byte* from, std::byte* to, Index element, Index byte, Index,
                       Index shuffled) { to[shuffled] = from[element + byte]; });
}

Index swap_bytes(const Step& step, ByteView in, Out out) {
  return move_bytes(step, in, out,
                    [](const std::byte* from, std::byte* to, Index element, Index byte, Index width, Index) {
                      to[element + byte] = from[element + width - 1 - byte];
                    });
}

Index decode_transpose(const Step& step, ByteView in, Out out) {
  out = room_for(std::ssize(in), out);
  const std::vector<Index> strides = stored_strides(step, std::ssize(in));
  const Index columns = step.shape.back();
  const Index lines = std::ssize(in) / step.element_bytes / columns;
  std::vector<Index> line_starts(lines);
  for (Index line = 0; line < lines; ++line) {
    Index rest = line;
    for (auto axis = std::ssize(strides) - 2; axis >= 0; rest /= step.shape[axis--]) {
      line_starts[line] += rest % step.shape[axis] * strides[axis];
    }
  }
  // In stored order and a few columns at a time, so that neighbouring lines share what is in the cache.
  std::vector<Index> order(lines);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return line_starts[a] < line_starts[b]; });
  with_width(step.element_bytes, [&](auto width) {
    constexpr Index strip = 32;
    const Index stride = strides.back() * width;
    for (Index first = 0; first < columns; first += strip) {
      const Index count = std::min(strip, columns - first);
      for (const Index line : order) {
        const std::byte* from = in.data() + line_starts[line] * width + first * stride;
        std::byte* to = out.data() + (line * columns + first) * width;
        for (Index i = 0; i < count; ++i) std::memcpy(to + i * width, from + i * stride, width);
      }
    }
  });
  return std::ssize(out);
}

}  // namespace ringfold::codec
