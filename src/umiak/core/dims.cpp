#include "umiak/core/dims.h"

#include <ostream>

namespace umiak {

Dims Dims::filled(int rank, int64_t value) {
  Dims dims;
  for (int axis = 0; axis < rank; ++axis) dims.push_back(value);
  return dims;
}

Dims Dims::splice(int first, int last, const Dims& middle) const {
  Dims dims = slice(0, first);
  for (const int64_t value : middle) dims.push_back(value);
  for (int axis = last; axis < rank_; ++axis) dims.push_back((*this)[axis]);
  return dims;
}

void Dims::too_many_axes() {
  Check{"shape"}.fail(ErrorKind::Value, "a tensor has at most ", kMaxRank, " axes");
}

std::ostream& operator<<(std::ostream& stream, const Dims& dims) {
  stream << '[';
  for (int axis = 0; axis < dims.rank(); ++axis) stream << (axis > 0 ? ", " : "") << dims[axis];
  return stream << ']';
}

int64_t element_count(const Shape& shape) {
  // Sizes beside a zero count towards overflow too, since strides are products of them.
  int64_t count = 1;
  int64_t smallest = 1;
  for (const int64_t size : shape) {
    if (size <= 0) {
      smallest = smallest == 0 ? 0 : size;
    } else if (__builtin_mul_overflow(count, size, &count)) {
      Check{"shape"}.fail(ErrorKind::Value, "the size of ", shape, " overflows 64 bits");
    }
  }
  return smallest < 1 ? std::max(smallest, kUnknown) : count;
}

bool agree(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](int64_t x, int64_t y) { return agree(x, y); });
}

Shape broadcast_shapes(const Check& check, const Shape& a, const Shape& b) {
  const bool a_longer = a.rank() >= b.rank();
  Shape shape = a_longer ? a : b;
  const Shape& shorter = a_longer ? b : a;
  const int skipped = shape.rank() - shorter.rank();
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& size = shape[skipped + axis];
    const int64_t other = shorter[axis];
    if (size == other || other == 1) continue;
    check.value(size == 1 || agree(size, other), "shapes ", a, " and ", b, " do not broadcast");
    if (size == 1 || size == kUnknown) size = other;
  }
  return shape;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  const int skipped = to.rank() - from.rank();
  if (skipped < 0) return false;
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (from[axis] != 1 && !agree(from[axis], to[skipped + axis])) return false;
  }
  return true;
}

Dims contiguous_strides(const Shape& shape) {
  Dims strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    // It wraps for a shape that `element_count` goes on to refuse.
    __builtin_mul_overflow(stride, std::max<int64_t>(shape[axis], 1), &stride);
  }
  return strides;
}

Dims distinct_axes(const Check& check, const Dims& axes, int rank) {
  Dims resolved;
  for (const int64_t given : axes) {
    const int axis = check.axis(given, rank);
    check.value(!resolved.contains(axis), "axis ", axis, " is named twice in ", axes);
    resolved.push_back(axis);
  }
  return resolved;
}

}  // namespace umiak
