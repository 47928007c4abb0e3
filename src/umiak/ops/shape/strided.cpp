#include "umiak/ops/shape/strided.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

Tensor count_to(int64_t end) { return arange(0, end, 1, DType::Int64); }

struct SlidingWindows {
  static constexpr std::string_view name = "tensor_unfold";
  int axis;
  int64_t size;
  int64_t step;
  UMIAK_FIELDS(axis, size, step)

  Spec infer(const Tensor& x) const {
    const Check check{"unfold"};
    const int64_t length = x.shape(axis);
    check.value(size >= 0 && step > 0, "needs a size of at least 0 and a positive step, got ", size,
                " and ", step);
    check.value(length == kUnknown || size <= length, "a window of ", size,
                " does not fit an axis of size ", length);
    const int64_t count = length == kUnknown ? kUnknown : (length - size) / step + 1;
    return {x.shape().replace(axis, count).insert(x.rank(), size), x.dtype()};
  }

  Array view(const Backend& /*on*/, const Array& x) const {
    const int64_t stride = x.stride(axis);
    const Dims strides = x.strides().replace(axis, stride * std::min(step, x.shape(axis)));
    return x.strided(infer(Tensor(x)).shape, strides.insert(x.rank(), stride));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensors index{window_positions(count_to(grad.shape(axis)), size, step)};
    return {sum_at({name, axis}, saved.spec(0).shape, index, moveaxis(grad, {-1}, {axis + 1}))};
  }
};

/// Where an array's elements lie, counted in elements from the start of its storage.
struct Layout {
  Shape shape;
  Dims strides;
  int64_t start;

  static Layout of(const Array& x) {
    return {x.shape(), x.strides(), storage_offset(x) / x.item_size()};
  }

  /// The lowest or highest position, in a type that no argument overflows.
  double bound(bool highest) const {
    auto position = static_cast<double>(start);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if ((strides[axis] > 0) == highest)
        position += static_cast<double>(shape[axis] - 1) * static_cast<double>(strides[axis]);
    }
    return position;
  }

  bool lies_within(const Layout& other) const {
    return shape.contains(0) || (!other.shape.contains(0) && bound(false) >= other.bound(false) &&
                                 bound(true) <= other.bound(true));
  }

  Tensor positions(int64_t origin) const {
    Tensor found = full({{}, DType::Int64}, start - origin);
    for (int axis = 0; axis < shape.rank(); ++axis)
      found = unsqueeze(found, {-1}) + count_to(shape[axis]) * strides[axis];
    return found;
  }
};

struct Restride {
  static constexpr std::string_view name = "as_strided";
  static constexpr bool needs_values = true;
  Layout from;
  Layout to;

  Spec infer(const Tensor& x) const { return {to.shape, x.dtype()}; }

  Array view(const Backend& /*on*/, const Array& x) const {
    return x.strided(to.shape, to.strides, to.shape.contains(0) ? 0 : to.start - from.start);
  }

  /// Adds up the gradient of each place in memory, and shares it among the inputs that lie there.
  Grads backward(const Tensor& grad, const Saved& saved) const {
    if (grad.size() == 0) return {zeros(saved.spec(0))};
    const auto origin = static_cast<int64_t>(from.bound(false));
    const Shape memory{static_cast<int64_t>(from.bound(true)) - origin + 1};
    const Tensors own{from.positions(origin)};
    const Tensor totals = sum_at({name}, memory, Tensors{to.positions(origin)}, grad);
    const Tensor sharers = sum_at({name}, memory, own, ones({from.shape, grad.dtype()}));
    return {gather_at({name}, totals, own) / gather_at({name}, sharers, own)};
  }
};

struct AsStrided {
  static constexpr std::string_view name = "as_strided";
  Shape dims;
  Dims stride;
  int64_t offset;
  UMIAK_FIELDS(dims, stride, offset)

  Spec infer(const Tensor& x) const {
    const Check check{name};
    check.value(dims.rank() == stride.rank(), "needs a stride for each axis of ", dims, ", got ",
                stride);
    check.value(offset % item_size(x.dtype()) == 0,
                "offset counts bytes, and must be a multiple of ", item_size(x.dtype()), ", got ",
                offset);
    return require_sizes(check, {dims, x.dtype()});
  }

  Tensor expand(const Tensor& x) const {
    const Check check{name};
    check.type(x.is_dense(), "needs a dense tensor");
    const Layout wanted{dims, stride, offset / item_size(x.dtype())};
    const bool suffices = x.array().is_contiguous() && wanted.lies_within(Layout::of(x.array()));
    const bool is_own_source = x.is_leaf() && x.needs_gradient();
    const Tensor whole = suffices || is_own_source || x.base().dtype() != x.dtype() ? x : x.base();
    const Layout available = Layout::of(whole.array());
    check.value(wanted.lies_within(available), "shape ", dims, " with strides ", stride,
                " from byte ", offset, " reaches outside the tensor's memory");
    return call(Restride{available, wanted},
                x.stop_gradient() && !whole.stop_gradient() ? whole.detach() : whole);
  }
};

}  // namespace

Tensor sliding_windows(const Tensor& x, int64_t axis, int64_t size, int64_t step) {
  if (x.rank() == 0) return flatten(sliding_windows(unsqueeze(x, {0}), axis, size, step));
  return call(SlidingWindows{Check{"unfold"}.axis(axis, x.rank()), size, step}, x);
}

Tensor window_positions(const Tensor& numbers, int64_t size, int64_t step) {
  return unsqueeze(numbers * step, {1}) + count_to(size);
}

Tensor as_strided(const Tensor& x, const Shape& shape, const Dims& strides, int64_t byte_offset) {
  return call(AsStrided{shape, strides, byte_offset}, x);
}

}  // namespace umiak
