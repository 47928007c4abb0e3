#include "umiak/ops/shape/pad.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/shape/copy.h"

namespace umiak {
namespace {

constexpr Check kCheck{"pad"};
/// No sum of sizes and amounts overflows below this.
constexpr int64_t kLargestAmount = int64_t{1} << 60;

struct Margins {
  static constexpr std::string_view name = kCheck.op;
  Dims before;
  Dims after;
  UMIAK_FIELDS(before, after)

  Spec infer(const Tensor& x) const {
    Shape shape = x.shape();
    for (int axis = 0; axis < x.rank(); ++axis) {
      for (const int64_t amount : {before[axis], after[axis]}) {
        kCheck.value(amount > -kLargestAmount && amount < kLargestAmount, "the amount ", amount,
                     " is too large");
      }
      if (shape[axis] == kUnknown) continue;
      shape[axis] += before[axis] + after[axis];
      kCheck.value(shape[axis] >= 0, "amounts ", before[axis], " and ", after[axis],
                   " take more than the ", x.shape(axis), " positions of axis ", axis);
    }
    return {shape, x.dtype()};
  }
};

struct PadWithNumber : Margins {
  Scalar value;
  UMIAK_FIELDS_AFTER(Margins, value)

  void run(const Backend& on, const Array& x, const Array& out) const {
    // Each axis in turn fills its margins, and leaves the slab between them to the next.
    Array source = x;
    Array target = out;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const int64_t size = out.shape(axis);
      const int64_t start = std::clamp<int64_t>(before[axis], 0, size);
      const int64_t end = std::clamp<int64_t>(size - after[axis], start, size);
      if (start > 0) on.fill(value, target.slice(axis, 0, start));
      if (end < size) on.fill(value, target.slice(axis, end, size - end));
      if (start == end) return;
      source = source.slice(axis, start - before[axis], end - start);
      target = target.slice(axis, start, end - start);
    }
    on.copy(source, target);
  }

  Grads backward(const Tensor& grad, const Saved& /*saved*/) const {
    PadWithNumber inverse{{before, after}, 0};
    for (int64_t& amount : inverse.before) amount = -amount;
    for (int64_t& amount : inverse.after) amount = -amount;
    return {call(inverse, grad)};
  }
};

struct PadWithElements : Margins {
  PadMode mode;
  UMIAK_FIELDS_AFTER(Margins, mode)

  Spec infer(const Tensor& x) const {
    for (int axis = 0; axis < x.rank(); ++axis) {
      const int64_t size = x.shape(axis);
      const int64_t most = std::max(before[axis], after[axis]);
      if (most <= 0 || size == kUnknown) continue;
      kCheck.value(size > 0, "axis ", axis, " is empty, and has nothing to repeat");
      kCheck.value(mode != PadMode::Reflect || most < size, "cannot reflect ", most,
                   " positions of axis ", axis, ", which has ", size);
    }
    return Margins::infer(x);
  }

  Tensor expand(const Tensor& x) const {
    Tensor out = x;
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      if (before[axis] == 0 && after[axis] == 0) continue;
      const int64_t size = x.shape(axis);
      const Tensor positions = arange(-before[axis], size + after[axis], 1, DType::Int64);
      out = gather(out, sources(positions, size), axis);
    }
    return out.is(x) ? clone(x) : out;
  }

  Tensor sources(const Tensor& positions, int64_t size) const {
    const int64_t last = size - 1;
    if (mode == PadMode::Reflect) return last - abs(last - abs(positions));
    return mode == PadMode::Replicate ? clip(positions, 0, last) : remainder(positions, size);
  }
};

}  // namespace

Tensor pad(const Tensor& x, const Dims& before, const Dims& after, PadMode mode,
           const Scalar& value) {
  kCheck.value(before.rank() == x.rank() && after.rank() == x.rank(),
               "needs two amounts for each axis of shape ", x.shape());
  if (mode == PadMode::Constant) return call(PadWithNumber{{before, after}, value}, x);
  return call(PadWithElements{{before, after}, mode}, x);
}

}  // namespace umiak
