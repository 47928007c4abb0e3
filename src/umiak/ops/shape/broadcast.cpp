// Ops that repeat a tensor. The engine sums their gradients back to the input's shape.

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

Spec broadcast_spec(const Check& check, const Spec& x, const Shape& shape) {
  check.value(broadcasts_to(x.shape, shape), "shape ", x.shape, " does not broadcast to ", shape);
  return {shape, x.dtype};
}

struct BroadcastView {
  static constexpr std::string_view name = "broadcast_to";
  static constexpr bool views_all = true;
  Shape shape;
  UMIAK_FIELDS(shape)

  Spec infer(const Tensor& x) const {
    return require_sizes(Check{name}, broadcast_spec(Check{name}, x.spec(), shape));
  }
  Array view(const Backend& /*on*/, const Array& x) const { return x.broadcast_to(shape); }
  static Grads backward(const Tensor& grad, const Saved& /*saved*/) { return {grad}; }
};

struct Expand {
  static constexpr std::string_view name = "expand";
  static constexpr Fusion fusion{Fusion::Form::Copy};
  static constexpr bool keeps_lod = true;
  Shape shape;
  UMIAK_FIELDS(shape)

  Spec infer(const Tensor& x) const {
    const Check check{name};
    const int added = shape.rank() - x.rank();
    Shape result = shape;
    for (int axis = 0; axis < result.rank(); ++axis) {
      if (result[axis] >= 0) continue;
      check.value(result[axis] == -1 && added >= 0 && axis >= added, "size ", result[axis], " in ",
                  shape, " stands for no axis of ", x.shape());
      result[axis] = x.shape(axis - added);
    }
    return broadcast_spec(check, x.spec(), result);
  }

  static void run(const Backend& on, const Array& x, const Array& out) { on.copy(x, out); }
  static Grads backward(const Tensor& grad, const Saved& /*saved*/) { return {grad}; }
};

struct ExpandAs {
  static constexpr std::string_view name = "expand_as";

  static Spec infer(const Tensor& x, const Tensor& model) {
    return broadcast_spec(Check{name}, x.spec(), model.shape());
  }
  static Tensor expand(const Tensor& x, const Tensor& model) {
    return umiak::expand(x, model.shape());
  }
};

struct BroadcastTensors {
  static constexpr std::string_view name = "broadcast_tensors";

  static Specs infer(TensorList tensors) {
    const Check check{name};
    check.value(!tensors.empty(), "needs at least one tensor");
    Shape shape;
    for (const Tensor& tensor : tensors) shape = broadcast_shapes(check, shape, tensor.shape());
    Specs specs;
    for (const Tensor& tensor : tensors) specs.push_back({shape, tensor.dtype()});
    return specs;
  }

  static Tensors expand(TensorList tensors) {
    const Shape shape = infer(tensors)[0].shape;
    Tensors expanded;
    for (const Tensor& tensor : tensors) expanded.push_back(umiak::expand(tensor, shape));
    return expanded;
  }
};

Dims padded_with_ones(const Dims& dims, int rank) {
  return dims.splice(0, 0, Dims::filled(rank - dims.rank(), 1));
}

struct Tile {
  static constexpr std::string_view name = "tile";
  Dims repeat_times;  // at least one for each axis
  UMIAK_FIELDS(repeat_times)

  Spec infer(const Tensor& x) const {
    Shape shape = padded_with_ones(x.shape(), repeat_times.rank());
    for (int axis = 0; axis < shape.rank(); ++axis) {
      Check{name}.value(repeat_times[axis] >= 0, "repeat_times ", repeat_times,
                        " has a negative count");
      shape[axis] = element_count({shape[axis], repeat_times[axis]});
    }
    return {shape, x.dtype()};
  }

  // One axis at a time, so that the rank grows by no more than one.
  Tensor expand(const Tensor& x) const {
    Tensor out = reshape(x, padded_with_ones(x.shape(), repeat_times.rank()));
    if (repeat_times == Dims::filled(repeat_times.rank(), 1)) return clone(out);
    for (int axis = repeat_times.rank() - 1; axis >= 0; --axis) {
      if (repeat_times[axis] == 1) continue;
      const Shape copies = out.shape().insert(axis, repeat_times[axis]);
      out = flatten(umiak::expand(unsqueeze(out, {axis}), copies), axis, axis + 1);
    }
    return out;
  }
};

}  // namespace

Tensor broadcast_view(const Tensor& x, const Shape& shape) { return call(BroadcastView{shape}, x); }
Tensor expand(const Tensor& x, const Shape& shape) { return call(Expand{shape}, x); }
Tensor expand_as(const Tensor& x, const Tensor& model) { return call(ExpandAs{}, x, model); }
Tensors broadcast_tensors(TensorList tensors) { return call(BroadcastTensors{}, tensors); }

Tensor tile(const Tensor& x, const Dims& repeats) {
  return call(Tile{padded_with_ones(repeats, x.rank())}, x);
}

}  // namespace umiak
