#include "umiak/ops/reduction/trapezoid.h"

#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

Tensor cut(const Tensor& x, int axis, const Slice& slice) {
  Index index(static_cast<size_t>(axis), Slice{});
  index.emplace_back(slice);
  return getitem(x, index);
}

Tensor lefts(const Tensor& x, int axis) { return cut(x, axis, {.stop = int64_t{-1}}); }
Tensor rights(const Tensor& x, int axis) { return cut(x, axis, {.start = int64_t{1}}); }

}  // namespace

Tensor trapezoid_areas(const Check& check, const Tensor& y, const std::optional<Tensor>& x,
                       const std::optional<Operand>& dx, int64_t axis) {
  const int along = check.axis(axis, y.rank());
  check.value(!x || !dx, "takes x or dx, but not both");
  // Halved first, so that the sum neither overflows nor, for integers, wraps around.
  const Tensor halves = y / 2;
  Tensor heights = lefts(halves, along) + rights(halves, along);
  if (dx) {
    check.value(!dx->is_tensor() || agree(dx->tensor().size(), 1), "dx must be one number");
    return heights * (dx->is_tensor() ? Operand(reshape(dx->tensor(), {})) : *dx);
  }
  if (!x) return heights;
  const Tensor places =
      x->rank() == 1 ? reshape(*x, Shape::filled(y.rank(), 1).replace(along, -1)) : *x;
  check.value(places.rank() == y.rank() && agree(places.shape(along), y.shape(along)),
              "x of shape ", x->shape(), " does not match y of shape ", y.shape());
  return heights * (rights(places, along) - lefts(places, along));
}

}  // namespace umiak
