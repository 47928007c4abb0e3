#include "umiak/ops/indexing/scatter.h"

#include <limits>

#include "umiak/dispatch/call.h"
#include "umiak/dispatch/fusion/tiles.h"
#include "umiak/kernels/blocked_scatter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/indexing/subscript.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

/// Whether updates may be broadcast, or must have the very shape that the indices select.
enum class Fit : uint8_t { Broadcast, Exact };

struct Scatter {
  static constexpr bool takes_deferred = true;
  Addressing how;
  Combine combine;
  Fit fit = Fit::Broadcast;
  std::string_view name = how.op;
  UMIAK_FIELDS(how, combine, fit, name)

  Spec infer(const Tensor& x, const Tensor& updates, TensorList indices) const {
    const Check check{name};
    const Shape shape = selected_shape(how, x.shape(), indices);
    check.value(updates.dtype() == x.dtype(), "the updates must be ", x.dtype(), ", got ",
                updates.dtype());
    check.value(
        fit == Fit::Exact ? agree(updates.shape(), shape) : broadcasts_to(updates.shape(), shape),
        "the index selects shape ", shape, ", and the updates have ", updates.shape());
    check.type(!is_complex(x.dtype()) || (combine != Combine::Max && combine != Combine::Min),
               "complex numbers have no order");
    return x.spec();
  }

  void update(const Backend& on, const Array& x, const Array& updates, Arrays indices) const {
    for (Array& index : indices) {
      if (index.may_overlap(x)) index = on.copy_of(index);
    }
    indices = broadcast_indices(std::move(indices));
    const Selector where = selector(how, indices);
    const Shape shape = x.shape().splice(how.axis, where.end_axis(), where.shape());
    if (updates.is_deferred() && updates.shape() == shape && where.end_axis() == 1 && !how.along &&
        x.is_contiguous()) {
      const DeferredRows deferred(name, updates, where.shape().rank());
      if (const ComputedRows* rows = deferred.get())
        return cpu::scatter_computed(x, where, *rows, combine);
    }
    const Array source = evaluated(updates);
    on.scatter(x, where, (source.may_overlap(x) ? on.copy_of(source) : source).broadcast_to(shape),
               combine);
  }

  Keep keep_for(const Saved& /*saved*/) const {
    if (combine == Combine::Assign || combine == Combine::Add) return Keep::inputs_from(2);
    return Keep::inputs() | Keep::outputs().when(combine != Combine::Multiply);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensors indices = saved.inputs_from(2);
    if (combine == Combine::Multiply) return product_backward(grad, saved, indices);
    if (combine == Combine::Max || combine == Combine::Min) {
      return extreme_backward(grad, saved, indices);
    }
    Grads grads{grad, saved.wants(1) ? gather_at(how, grad, indices) : Tensor()};
    if (combine == Combine::Add) return grads;
    if (saved.wants(0)) {
      grads[0] = scatter_at(how, grad, indices, zeros({{}, grad.dtype()}), Combine::Assign);
    }
    if (saved.wants(1)) grads[1] = surviving_updates(how, grad.shape(), indices, grads[1]);
    return grads;
  }

  // A factor's gradient is the product of the others, which zeros must not turn into 0 / 0.
  Grads product_backward(const Tensor& grad, const Saved& saved, TensorList indices) const {
    const Tensor updates = saved.input(1);
    const Tensor is_zero = equal(updates, 0);
    const Tensor zero_count = cast(is_zero, DType::Int64);
    const Tensor safe = where(is_zero, 1, updates);
    const Tensor others =
        gather_at(how, scatter_at(how, saved.input(0), indices, safe, combine), indices) / safe;
    const Tensor zeros_in_all =
        gather_at(how, sum_at(how, grad.shape(), indices, zero_count), indices);
    return {
        grad * conj(scatter_at(how, ones_like(grad), indices, updates, combine)),
        where(equal(zeros_in_all, zero_count), gather_at(how, grad, indices) * conj(others), 0)};
  }

  // Equal extremes share the gradient evenly.
  Grads extreme_backward(const Tensor& grad, const Saved& saved, TensorList indices) const {
    const Tensor out = saved.output();
    const Tensor own_wins = cast(equal(saved.input(0), out), grad.dtype());
    const Tensor wins = cast(equal(saved.input(1), gather_at(how, out, indices)), grad.dtype());
    const Tensor share = grad / scatter_at(how, own_wins, indices, wins, Combine::Add);
    return {share * own_wins, gather_at(how, share, indices) * wins};
  }
};

/// The same op, where the copy and the sums may be one pass.
struct AddToCopy : Scatter {
  Array make(const Backend& on, const Array& x, const Array& updates, const Arrays& given) const {
    const Arrays indices = broadcast_indices(given);
    const Selector where = selector(how, indices);
    const Shape shape = x.shape().splice(how.axis, where.end_axis(), where.shape());
    Array out = cpu::scatter_add_by_blocks(x, where, updates.broadcast_to(shape));
    if (out.has_data()) return out;
    out = on.copy_of(x);
    update(on, out, updates, given);
    return out;
  }
};

bool is_in_host_memory(const Tensor& x) {
  return !x.is_symbol() && x.place().is_cpu() && !x.is_deferred();
}

Tensor write_with(const Scatter& op, const Tensor& x, const Tensor& updates, TensorList indices,
                  Write write) {
  if (write == Write::Copy && op.combine == Combine::Add && is_in_host_memory(x) &&
      is_in_host_memory(updates) && std::ranges::all_of(indices, is_in_host_memory)) {
    return call(AddToCopy{op}, x, updates, indices);
  }
  if (write == Write::Copy) return call(op, x, updates, indices);
  call_in_place(op, x, updates, indices);
  return x;
}

/// Paddle's scatter takes the first rows of updates that outnumber its index.
struct FirstRows {
  static constexpr std::string_view name = "first_rows";

  static Spec infer(const Tensor& updates, const Tensor& index) {
    if (index.rank() == 0 || updates.rank() == 0) return updates.spec();
    return {updates.shape().replace(0, std::min(updates.shape(0), index.shape(0))),
            updates.dtype()};
  }

  static Tensor expand(const Tensor& updates, const Tensor& index) {
    const Shape shape = infer(updates, index).shape;
    return shape == updates.shape() ? updates : narrow(updates, 0, 0, shape[0]);
  }
};

struct IndexAccumulate {
  static constexpr std::string_view name = "index_put";

  static Spec infer(const Tensor& x, const Tensor& /*value*/, TensorList keys) {
    const Check check{name};
    Selection(check, x.shape(), Index(keys.begin(), keys.end())).shape(check);
    return x.spec();
  }

  static Tensor expand(const Tensor& x, const Tensor& value, TensorList keys) {
    Tensors indices;
    for (const Tensor& key : keys) {
      if (key.dtype() != DType::Bool) {
        indices.push_back(key);
        continue;
      }
      Check{name}.value(key.rank() > 0, "a mask needs at least one axis");
      std::ranges::move(nonzero_tuple(key), std::back_inserter(indices));
    }
    return scatter_at({name}, x, indices, value, Combine::Add);
  }
};

}  // namespace

Tensor scatter_at(const Addressing& how, const Tensor& x, TensorList indices, const Tensor& updates,
                  Combine combine, Write write) {
  return write_with({how, combine}, x, updates, indices, write);
}

std::string name_of(Combine combine) {
  return std::array{"assign", "add", "mul", "amax", "amin"}[static_cast<size_t>(combine)];
}

Tensor neutral_for(Combine combine, DType dtype) {
  const Spec spec{{}, dtype};
  if (combine != Combine::Max && combine != Combine::Min) {
    return full(spec, combine == Combine::Multiply ? 1 : 0);
  }
  const bool highest = combine == Combine::Min;
  if (is_inexact(dtype))
    return full(spec, (highest ? 1 : -1) * std::numeric_limits<double>::infinity());
  if (dtype == DType::Bool || dtype == DType::UInt8) return full(spec, highest ? 255 : 0);
  const int64_t top = std::numeric_limits<int64_t>::max() >> (64 - 8 * item_size(dtype));
  return full(spec, highest ? top : -top - 1);
}

Tensor sum_at(const Addressing& how, const Shape& shape, TensorList indices,
              const Tensor& updates) {
  const Tensor nothing = broadcast_view(zeros({{}, updates.dtype()}), shape);
  return scatter_at(how, nothing, indices, updates, Combine::Add);
}

Tensor surviving_updates(const Addressing& how, const Shape& shape, TensorList indices,
                         const Tensor& gathered) {
  // Scatter each update's number in place of its value, and see whose numbers are read back.
  const Addressing leading{.op = how.op, .along = how.along};
  const Shape addressed = shape.slice(how.axis, how.axis + static_cast<int>(indices.size()));
  const Shape common = selected_shape(leading, addressed, indices);
  const Tensor numbers = reshape(arange(0, element_count(common), 1, DType::Int64), common);
  const Tensor last = scatter_at(leading, Tensor({addressed, DType::Int64}, gathered.place()),
                                 indices, numbers, Combine::Assign, Write::InPlace);
  const Shape trailing = Dims::filled(gathered.rank() - how.axis - common.rank(), 1);
  const Tensor survives = equal(gather_at(leading, last, indices), numbers);
  return where(reshape(survives, trailing.splice(0, 0, common)), gathered, 0);
}

Tensor scatter(const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite,
               Write write) {
  const Addressing how{"scatter"};
  const Tensors indices{index_vector(Check{how.op}, index)};
  const Tensor rows = call(FirstRows{}, updates, indices[0]);
  if (overwrite) return write_with({how, Combine::Assign, Fit::Exact}, x, rows, indices, write);

  const Scatter add{how, Combine::Add, Fit::Exact};
  add.infer(x, rows, indices);
  // Either may be part of x, which the first of the two writes clears.
  const Tensor terms = write == Write::InPlace ? clone(rows) : rows;
  const Tensors places{write == Write::InPlace ? clone(indices[0]) : indices[0]};
  const Tensor cleared =
      scatter_at(how, x, indices, zeros({{}, x.dtype()}), Combine::Assign, write);
  return write_with(add, cleared, terms, places, Write::InPlace);
}

Tensor scatter_nd_add(const Tensor& x, const Tensor& index, const Tensor& updates) {
  const Scatter op{{"scatter_nd_add"}, Combine::Add, Fit::Exact};
  const Tensors indices = coordinates(Check{op.name}, index, x.rank());
  if (!indices.empty()) return write_with(op, x, updates, indices, Write::Copy);
  // No coordinates name the whole of x: the one slice of a new axis, at the empty sum, 0.
  return squeeze(write_with(op, unsqueeze(x, {0}), updates, Tensors{sum(index, {-1})}, Write::Copy),
                 {0});
}

Tensor scatter_nd(const Tensor& index, const Tensor& updates, const Shape& shape) {
  for (const int64_t size : shape)
    Check{"scatter_nd"}.value(size >= 0, shape, " has a negative size");
  return scatter_nd_add(broadcast_view(zeros({{}, updates.dtype()}), shape), index, updates);
}

Tensor index_add(const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value,
                 Write write) {
  const Check check{"index_add"};
  return write_with({{check.op, check.axis(axis, x.rank())}, Combine::Add, Fit::Exact}, x, value,
                    Tensors{id_vector(check, index)}, write);
}

Tensor index_fill(const Tensor& x, const Tensor& index, int64_t axis, const Operand& value,
                  Write write) {
  const Check check{"index_fill"};
  const Tensor fill = cast(tensor_for(value, x.dtype()), x.dtype());
  check.value(fill.rank() == 0, "the value must have rank 0, got shape ", fill.shape());
  return scatter_at({check.op, check.axis(axis, x.rank())}, x, Tensors{index_vector(check, index)},
                    fill, Combine::Assign, write);
}

Tensor index_put(const Tensor& x, TensorList indices, const Tensor& value, bool accumulate) {
  Check{"index_put"}.value(!indices.empty(), "needs at least one index");
  if (accumulate) return call(IndexAccumulate{}, x, value, indices);
  return with_item(x, Index(indices.begin(), indices.end()), value);
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value) {
  return where(cast(mask, DType::Bool), cast(tensor_for(value, x.dtype()), x.dtype()), x);
}

Tensor tensor_for(const Operand& value, DType dtype) {
  return value.is_tensor() ? value.tensor() : full({{}, dtype}, value.scalar());
}

}  // namespace umiak
