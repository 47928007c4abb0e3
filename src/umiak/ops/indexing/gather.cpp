#include "umiak/ops/indexing/gather.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

struct Gather {
  static constexpr Keep keep = Keep::inputs_from(1);
  Addressing how;
  std::string_view name = how.op;
  UMIAK_FIELDS(how, name)

  Spec infer(const Tensor& x, TensorList indices) const {
    return {selected_shape(how, x.shape(), indices), x.dtype()};
  }

  Fusion fusion_for(const Tensor& /*x*/, TensorList indices) const {
    if (how.axis != 0 || how.along || indices.size() != 1) return {};
    return {Fusion::Form::Lookup, indices[0].rank(), 0};
  }

  void run(const Backend& on, const Array& x, const Arrays& indices, const Array& out) const {
    on.gather(x, selector(how, broadcast_indices(indices)), out);
  }

  // A slice that was read twice receives both gradients.
  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {sum_at(how, saved.spec(0).shape, saved.inputs_from(1), grad)};
  }

  void add_backward(const Tensor& grad, const Saved& saved, const Tensor& total) const {
    scatter_at(how, total, saved.inputs_from(1), grad, Combine::Add, Write::InPlace);
  }
};

struct TakeAlongAxis {
  static constexpr std::string_view name = "take_along_axis";
  int axis;
  bool broadcast;
  UMIAK_FIELDS(axis, broadcast)

  Spec infer(const Tensor& x, const Tensor& index) const {
    return {along_axis_shape(Check{name}, x.shape(), index, axis, broadcast), x.dtype()};
  }

  Tensor expand(const Tensor& x, const Tensor& index) const {
    const Shape shape = infer(x, index).shape;
    const Shape source = broadcast ? shape.replace(axis, x.shape(axis)) : x.shape();
    return gather_at({.op = name, .along = axis},
                     source == x.shape() ? x : broadcast_view(x, source),
                     along_axis(index, axis, shape));
  }
};

struct MaskedSelect {
  static constexpr std::string_view name = "masked_select";

  static Spec infer(const Tensor& x, const Tensor& mask) {
    const Check check{name};
    check.value(mask.dtype() == DType::Bool, "the mask must be bool, got ", mask.dtype());
    broadcast_shapes(check, x.shape(), mask.shape());
    return {{kUnknown}, x.dtype()};
  }

  static Tensor expand(const Tensor& x, const Tensor& mask) {
    const Shape shape = broadcast_shapes(Check{name}, x.shape(), mask.shape());
    return gather_at({name}, flatten(broadcast_view(x, shape)),
                     Tensors{flat_nonzero(flatten(broadcast_view(mask, shape)))});
  }
};

struct RepeatInterleave {
  static constexpr std::string_view name = "repeat_interleave";
  int axis;
  /// The count for every slice, where that is a constant.
  int64_t each = kUnknown;
  UMIAK_FIELDS(axis, each)

  Spec infer(const Tensor& x, const Tensor& repeats) const {
    const Check check{name};
    check_index_dtype(check, repeats);
    check.value(broadcasts_to(repeats.shape(), {x.shape(axis)}),
                "needs one count, or one for each of ", x.shape(axis), " slices; got shape ",
                repeats.shape());
    return {x.shape().replace(axis, element_count({x.shape(axis), each})), x.dtype()};
  }

  Tensor expand(const Tensor& x, const Tensor& repeats) const {
    const Backend& on = backend_for(x.place());
    const Array counts = on.contiguous(repeats.array().broadcast_to({x.shape(axis)}), DType::Int64);
    return gather_at({name, axis}, x, Tensors{Tensor(on.repeat_positions(name, counts))});
  }
};

struct Roll {
  static constexpr std::string_view name = "roll";
  Dims shifts;
  Dims axis;
  UMIAK_FIELDS(shifts, axis)

  Spec infer(const Tensor& x) const {
    const Check check{name};
    check.value(shifts.rank() == std::max(axis.rank(), 1), "needs one shift for each axis, got ",
                shifts, " for ", axis);
    for (const int64_t each : axis) check.axis(each, x.rank());
    return x.spec();
  }

  Tensor expand(const Tensor& x) const {
    if (axis.empty()) return reshape(rotate(flatten(x), shifts[0], 0), x.shape());
    Tensor out = x;
    for (int i = 0; i < axis.rank(); ++i) {
      out = rotate(out, shifts[i], Check{name}.axis(axis[i], x.rank()));
    }
    return out;
  }

  static Tensor rotate(const Tensor& x, int64_t shift, int along) {
    const int64_t size = x.shape(along);
    const int64_t moved = size == 0 ? 0 : (shift % size + size) % size;
    return concat(Tensors{narrow(x, along, size - moved, moved), narrow(x, along, 0, size - moved)},
                  along);
  }
};

}  // namespace

Tensor gather_at(const Addressing& how, const Tensor& x, TensorList indices) {
  return call(Gather{how}, x, indices);
}

Tensor gather(const Tensor& x, const Tensor& index, int64_t axis) {
  const Check check{"gather"};
  return gather_at({check.op, check.axis(axis, x.rank())}, x, Tensors{index_vector(check, index)});
}

Tensor index_select(const Tensor& x, const Tensor& index, int64_t axis) {
  const Check check{"index_select"};
  return gather_at({check.op, check.axis(axis, x.rank()), ErrorKind::Value}, x,
                   Tensors{id_vector(check, index)});
}

Tensor gather_nd(const Tensor& x, const Tensor& index) {
  const Addressing how{"gather_nd", 0, ErrorKind::Value};
  const Tensors indices = coordinates(Check{how.op}, index, x.rank());
  if (!indices.empty()) return gather_at(how, x, indices);
  // An index without coordinates selects all of x, which is slice 0 of a new axis. Its sum over
  // the empty axis gives those zeros in the right shape.
  return gather_at(how, unsqueeze(x, {0}), Tensors{sum(index, {-1})});
}

Tensor take_along_axis(const Tensor& x, const Tensor& index, int64_t axis, bool broadcast) {
  return call(TakeAlongAxis{Check{TakeAlongAxis::name}.axis(axis, x.rank()), broadcast}, x, index);
}

Tensor masked_select(const Tensor& x, const Tensor& mask) { return call(MaskedSelect{}, x, mask); }

Tensor repeat_interleave(const Tensor& x, const Tensor& repeats, int64_t axis) {
  return call(RepeatInterleave{Check{RepeatInterleave::name}.axis(axis, x.rank())}, x, repeats);
}

Tensor repeat_interleave(const Tensor& x, int64_t repeats, int64_t axis) {
  const Check check{RepeatInterleave::name};
  check.value(repeats >= 0, "a count must not be negative, got ", repeats);
  return call(RepeatInterleave{check.axis(axis, x.rank()), repeats}, x,
              tensor_for(repeats, DType::Int64));
}

Tensor roll(const Tensor& x, const Dims& shifts, const Dims& axes) {
  return call(Roll{shifts, axes}, x);
}

}  // namespace umiak
