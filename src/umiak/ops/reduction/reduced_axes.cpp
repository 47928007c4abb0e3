#include "umiak/ops/reduction/reduced_axes.h"

#include <algorithm>

#include "umiak/ops/shape/shape.h"

namespace umiak {

ReducedAxes::ReducedAxes(const Check& check, const Dims& given, int rank, bool keepdim)
    : keepdim(keepdim) {
  const Dims named = distinct_axes(check, given, std::max(rank, 1));
  for (int axis = 0; axis < rank; ++axis) {
    if (given.empty() || named.contains(axis)) axes.push_back(axis);
  }
}

Shape ReducedAxes::result(const Shape& input) const {
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!axes.contains(axis)) {
      shape.push_back(input[axis]);
    } else if (keepdim) {
      shape.push_back(1);
    }
  }
  return shape;
}

int64_t ReducedAxes::count(const Shape& input) const {
  Shape sizes;
  for (const int64_t axis : axes) sizes.push_back(input[static_cast<int>(axis)]);
  return element_count(sizes);
}

Tensor ReducedAxes::aligned(const Tensor& result) const {
  const bool leading = axes.empty() || axes.back() == axes.rank() - 1;
  return keepdim || leading ? result : unsqueeze(result, axes);
}

}  // namespace umiak
