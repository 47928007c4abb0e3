#include "umiak/ops/indexing/index.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/indexing/subscript.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

struct TakeCut {
  static constexpr std::string_view name = "strided_slice";
  static constexpr bool needs_values = true;
  Cut cut;

  Spec infer(const Tensor& x) const { return {cut.shape, x.dtype()}; }
  Array view(const Backend& /*on*/, const Array& x) const { return cut.of(x); }
  Grads backward(const Tensor& grad, const Saved& saved) const;

  void add_backward(const Tensor& grad, const Saved& /*saved*/, const Tensor& total) const {
    accumulate_part(cut.of(total.array()), grad);
  }
};

/// The adjoint of TakeCut: zeros around the part.
struct PadCut {
  static constexpr std::string_view name = "strided_slice_grad";
  static constexpr bool needs_values = true;
  Cut cut;
  Shape whole;

  Spec infer(const Tensor& part) const { return {whole, part.dtype()}; }

  void run(const Backend& on, const Array& part, const Array& out) const {
    if (part.size() < out.size()) on.fill(0, out);
    on.copy(part, cut.of(out));
  }

  Grads backward(const Tensor& grad, const Saved& /*saved*/) const {
    return {call(TakeCut{cut}, grad)};
  }
};

Grads TakeCut::backward(const Tensor& grad, const Saved& saved) const {
  return {call(PadCut{cut, saved.spec(0).shape}, grad)};
}

bool takes_everything(const Cut& cut, const Shape& shape) {
  for (int axis = 0; axis < cut.shape.rank(); ++axis) {
    if (cut.sources[axis] != axis || cut.steps[axis] != 1) return false;
  }
  return cut.shape == shape;
}

struct GetItem {
  static constexpr std::string_view name = "getitem";
  IndexPattern pattern;
  UMIAK_FIELDS(pattern)

  Spec infer(const Tensor& x, TensorList tensors) const {
    const Check check{name};
    return {Selection(check, x.shape(), pattern.with(tensors)).shape(check), x.dtype()};
  }

  Tensor expand(const Tensor& x, TensorList tensors) const {
    const Selection selection(Check{name}, x.shape(), pattern.with(tensors));
    if (selection.keys.empty()) return call(TakeCut{selection.cut}, x);
    const Tensor view =
        takes_everything(selection.cut, x.shape()) ? x : call(TakeCut{selection.cut}, x);
    const Addressing how{name, selection.axis};
    if (!selection.is_one_mask()) return gather_at(how, view, selection.indices());
    return gather_at(how, flatten(view, selection.axis, selection.end_axis - 1),
                     Tensors{flat_nonzero(flatten(selection.keys[0]))});
  }
};

/// A value may have more axes than its destination, if the extra ones lead and have size 1.
Shape without_extra_axes(const Shape& value, int rank) {
  int first = 0;
  while (value.rank() - first > rank && value[first] == 1) ++first;
  return value.slice(first, value.rank());
}

struct SetValue {
  static constexpr std::string_view name = "set_value";
  static constexpr Keep keep = Keep::inputs_from(2);
  IndexPattern pattern;
  UMIAK_FIELDS(pattern)

  // Whether the value fits is known only with the real shapes, so `update` checks that.
  Spec infer(const Tensor& x, const Tensor& /*value*/, TensorList tensors) const {
    const Check check{name};
    Selection(check, x.shape(), pattern.with(tensors)).shape(check);
    return x.spec();
  }

  void update(const Backend& on, const Array& x, const Array& given, const Arrays& arrays) const {
    const Check check{name};
    // What is read while x is written must not be part of x.
    const auto apart = [&](const Array& array) {
      return array.may_overlap(x) ? on.copy_of(array) : array;
    };
    Tensors tensors;
    for (const Array& array : arrays) tensors.emplace_back(apart(array));
    const Selection selection(check, x.shape(), pattern.with(tensors));
    const Array view = selection.cut.of(x);

    const auto fitted = [&](const Shape& shape) {
      const Shape own = without_extra_axes(given.shape(), shape.rank());
      check.value(broadcasts_to(own, shape), "a value of shape ", given.shape(),
                  " does not broadcast to the selected ", shape);
      return on.reshape(given.may_overlap(view) ? on.copy_of(given) : given, own);
    };
    if (selection.keys.empty()) return on.copy(fitted(view.shape()), view);

    if (selection.is_one_mask() && given.size() == 1) {
      const Array& mask = selection.keys[0].array();
      const Shape trailing = Dims::filled(view.rank() - selection.end_axis, 1);
      return on.masked_fill(view, on.reshape(mask, trailing.splice(0, 0, mask.shape())),
                            on.copy_of(given, x.dtype()));
    }
    const Addressing how{name, selection.axis};
    const Tensors indices = selection.indices();
    const Shape shape = selected_shape(how, view.shape(), indices);
    const Array value = fitted(shape);
    const Arrays positions = broadcast_indices(detail::data_of(indices));
    on.scatter(
        view, selector(how, positions),
        (value.dtype() == x.dtype() ? value : on.copy_of(value, x.dtype())).broadcast_to(shape),
        Combine::Assign);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Index index = pattern.with(saved.inputs_from(2));
    return {saved.wants(0) ? with_item(grad, index, 0) : Tensor(),
            saved.wants(1) ? value_gradient(grad, index, saved.spec(1).shape) : Tensor()};
  }

  static Tensor value_gradient(const Tensor& grad, const Index& index, const Shape& shape) {
    Tensor part = getitem(grad, index);
    const Selection selection(Check{name}, grad.shape(), index);
    if (!selection.keys.empty() && !selection.is_one_mask()) {
      part =
          surviving_updates({name, selection.axis}, selection.cut.shape, selection.indices(), part);
    }
    return reshape(sum_to_shape(part, without_extra_axes(shape, part.rank())), shape);
  }
};

/// Whether a write to `x` has nothing to record or refuse, and can be a store from here.
bool is_plain_host_write(const Tensor& x) {
  return x.is_dense() && x.place().is_cpu() && mode().recorder == nullptr &&
         !x.stored().repeats_elements() && !(grad_enabled() && x.shares_history());
}

}  // namespace

Tensor getitem(const Tensor& x, const Index& index) {
  Tensors tensors;
  const GetItem op{{index, tensors}};
  return call(op, x, TensorList(tensors));
}

void setitem(const Tensor& x, const Index& index, const Operand& value) {
  Tensors tensors;
  const SetValue op{{index, tensors}};
  call_in_place(op, x, tensor_for(value, x.dtype()), TensorList(tensors));
}

Tensor with_item(const Tensor& x, const Index& index, const Operand& value) {
  Tensors tensors;
  const SetValue op{{index, tensors}};
  return call(op, x, tensor_for(value, x.dtype()), TensorList(tensors));
}

void assign(const Tensor& target, const Operand& value) { setitem(target, {}, value); }

void set_element(const Tensor& x, std::span<const int64_t> position, const Scalar& value) {
  if (is_plain_host_write(x)) {
    const Array& array = x.array();
    int64_t offset = 0;
    int axis = 0;
    for (const int64_t at : position) {
      const int64_t size = array.shape(axis);
      if (at < -size || at >= size) break;
      offset += (at < 0 ? at + size : at) * array.stride(axis++);
    }
    if (axis == array.rank()) {
      x.prepare_write();
      value.store(array.data() + offset * array.item_size(), array.dtype());
      return array.storage()->count_write();
    }
  }
  setitem(x, Index(position.begin(), position.end()), value);
}

Tensor strided_slice(const Tensor& x, const Dims& axes, std::span<const Bound> starts,
                     std::span<const Bound> ends, std::span<const Bound> steps) {
  const Check check{"slice"};
  const auto count = static_cast<size_t>(axes.rank());
  check.value(starts.size() == count && ends.size() == count && steps.size() == count,
              "needs one start, end and stride for each of ", count, " axes");
  Index index(static_cast<size_t>(x.rank()), Slice{});
  size_t next = 0;
  for (const int64_t axis : distinct_axes(check, axes, x.rank())) {
    index[static_cast<size_t>(axis)] = Slice{starts[next], ends[next], steps[next]};
    ++next;
  }
  return getitem(x, index);
}

}  // namespace umiak
