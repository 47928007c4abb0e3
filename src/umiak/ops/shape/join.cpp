// Ops that join tensors along an axis, and their adjoints, which take them apart.

#include "umiak/dispatch/call.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

/// Memory bounds the parts of any other tensor, but not those of an empty one.
constexpr int64_t kMaxEmptyParts = int64_t{1} << 20;

struct Narrow {
  static constexpr std::string_view name = "narrow";
  int axis;
  int64_t start;
  int64_t length;
  UMIAK_FIELDS(axis, start, length)

  Spec infer(const Tensor& x) const {
    const int64_t size = x.shape(axis);
    Check{name}.index(start >= 0 && length >= 0 && (size == kUnknown || length <= size - start),
                      length, " positions from ", start, " do not fit an axis of size ", size);
    return {x.shape().replace(axis, length), x.dtype()};
  }

  Array view(const Backend& /*on*/, const Array& x) const { return x.slice(axis, start, length); }
  Grads backward(const Tensor& grad, const Saved& saved) const;

  void add_backward(const Tensor& grad, const Saved& /*saved*/, const Tensor& total) const {
    accumulate_part(total.array().slice(axis, start, length), grad);
  }
};

/// The adjoint of Narrow: zeros around its input.
struct ZeroPad {
  static constexpr std::string_view name = "narrow_grad";
  Narrow part;
  int64_t size;
  UMIAK_FIELDS(part, size)

  Spec infer(const Tensor& x) const { return {x.shape().replace(part.axis, size), x.dtype()}; }
  void run(const Backend& on, const Array& x, const Array& out) const {
    on.fill(0, out);
    on.copy(x, part.view(on, out));
  }
  Grads backward(const Tensor& grad, const Saved& /*saved*/) const { return {call(part, grad)}; }
};

Grads Narrow::backward(const Tensor& grad, const Saved& saved) const {
  return {call(ZeroPad{*this, saved.spec(0).shape[axis]}, grad)};
}

/// The spec of `parts`, which must agree in dtype, and in shape on every axis but `free_axis`.
Spec shared_spec(const Check& check, TensorList parts, std::optional<int> free_axis) {
  Spec spec = parts[0].spec();
  for (const Tensor& part : parts) {
    check.value(part.dtype() == spec.dtype, "dtypes ", spec.dtype, " and ", part.dtype(),
                " differ");
    bool fits = part.rank() == spec.shape.rank();
    for (int axis = 0; fits && axis < part.rank(); ++axis) {
      fits = axis == free_axis || agree(spec.shape[axis], part.shape(axis));
      if (spec.shape[axis] == kUnknown) spec.shape[axis] = part.shape(axis);
    }
    check.value(fits, "shapes ", parts[0].shape(), " and ", part.shape(), " do not fit together");
  }
  return spec;
}

struct Concat {
  static constexpr std::string_view name = "concat";
  static constexpr bool keeps_lod = true;
  int axis;
  UMIAK_FIELDS(axis)

  Spec infer(TensorList parts) const {
    Spec spec = shared_spec(Check{name}, parts, axis);
    int64_t& total = spec.shape[axis] = 0;
    for (const Tensor& part : parts) {
      if (part.shape(axis) == kUnknown) return (total = kUnknown, spec);
      Check{name}.value(!__builtin_add_overflow(total, part.shape(axis), &total),
                        "the joined size overflows 64 bits");
    }
    return spec;
  }

  void run(const Backend& on, const Arrays& parts, const Array& out) const {
    on.concat(parts, axis, out);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    Grads grads(saved.input_count());
    int64_t start = 0;
    for (size_t i = 0; i < grads.size(); ++i) {
      const int64_t length = saved.spec(i).shape[axis];
      if (saved.wants(i)) grads[i] = narrow(grad, axis, start, length);
      start += length;
    }
    return grads;
  }
};

struct Stack {
  static constexpr std::string_view name = "stack";
  int axis;
  UMIAK_FIELDS(axis)

  Spec infer(TensorList parts) const {
    const Spec spec = shared_spec(Check{name}, parts, std::nullopt);
    return {spec.shape.insert(axis, std::ssize(parts)), spec.dtype};
  }

  void run(const Backend& on, Arrays parts, const Array& out) const {
    const Shape shape = out.shape().replace(axis, 1);
    for (Array& part : parts) part = part.strided(shape, part.strides().insert(axis, 0));
    on.concat(parts, axis, out);
  }

  Grads backward(const Tensor& grad, const Saved& /*saved*/) const { return unstack(grad, axis); }
};

Specs equal_parts(const Check& check, const Tensor& x, int64_t count, const Shape& shape) {
  check.value(count <= std::max(x.size(), kMaxEmptyParts), count, " parts are too many");
  return Specs(static_cast<size_t>(count), {shape, x.dtype()});
}

/// Into `count` equal parts if it has no sizes.
struct Split {
  static constexpr std::string_view name = "split";
  int axis;
  int64_t count;
  std::vector<int64_t> sizes;
  UMIAK_FIELDS(axis, count, sizes)

  Specs infer(const Tensor& x) const {
    const Check check{name};
    const int64_t total = x.shape(axis);
    const bool known = total != kUnknown;
    check.value(count > 0, "needs at least one part, got ", count);
    if (sizes.empty()) {
      check.value(!known || total % count == 0, "size ", total, " is no multiple of ", count);
      return equal_parts(check, x, count, x.shape().replace(axis, known ? total / count : total));
    }

    const auto open = std::ranges::count(sizes, -1);
    check.value(open <= 1 && std::ranges::min(sizes) >= -1,
                "the sections may have one -1 and no other negative size");
    int64_t rest = total;
    for (const int64_t size : sizes) {
      if (!known || size < 0) continue;
      check.value(size <= rest, "the sections add up to more than size ", total);
      rest -= size;
    }
    check.value(open == 1 || rest <= 0, "the sections leave ", rest, " of size ", total);
    Specs specs;
    for (const int64_t size : sizes) {
      specs.push_back({x.shape().replace(axis, size < 0 ? rest : size), x.dtype()});
    }
    return specs;
  }

  void run(const Backend& on, const Array& x, const Arrays& outs) const {
    int64_t start = 0;
    for (const Array& out : outs) {
      on.copy(x.slice(axis, start, out.shape(axis)), out);
      start += out.shape(axis);
    }
  }

  Grads backward(const Grads& grads, const Saved& /*saved*/) const { return {concat(grads, axis)}; }
};

struct Unstack {
  static constexpr std::string_view name = "unstack";
  int axis;
  int64_t count;
  UMIAK_FIELDS(axis, count)

  Specs infer(const Tensor& x) const {
    const Check check{name};
    check.value(count >= 0 && agree(count, x.shape(axis)), "num must be the size of axis ", axis,
                " of ", x.shape(), ", got ", count);
    return equal_parts(check, x, count, x.shape().erase(axis));
  }

  void run(const Backend& on, const Array& x, const Arrays& outs) const {
    int64_t position = 0;
    for (const Array& out : outs) on.copy(x.select(axis, position++), out);
  }

  Grads backward(const Grads& grads, const Saved& /*saved*/) const { return {stack(grads, axis)}; }
};

}  // namespace

Tensor narrow(const Tensor& x, int64_t axis, int64_t start, int64_t length) {
  return call(Narrow{Check{"narrow"}.axis(axis, x.rank()), start, length}, x);
}

Tensor concat(TensorList parts, int64_t axis) {
  const Check check{"concat"};
  check.value(!parts.empty(), "needs at least one tensor");
  return call(Concat{check.axis(axis, parts[0].rank())}, parts);
}

Tensor stack(TensorList parts, int64_t axis) {
  const Check check{"stack"};
  check.value(!parts.empty(), "needs at least one tensor");
  return call(Stack{check.axis(axis, parts[0].rank() + 1)}, parts);
}

Tensors split(const Tensor& x, int64_t count, int64_t axis) {
  return call(Split{Check{"split"}.axis(axis, x.rank()), count}, x);
}

Tensors split(const Tensor& x, std::vector<int64_t> sizes, int64_t axis) {
  const int64_t count = std::ssize(sizes);
  return call(Split{Check{"split"}.axis(axis, x.rank()), count, std::move(sizes)}, x);
}

Tensors unstack(const Tensor& x, int64_t axis, std::optional<int64_t> count) {
  const int along = Check{"unstack"}.axis(axis, x.rank());
  return call(Unstack{along, count.value_or(x.shape(along))}, x);
}

}  // namespace umiak
