// Ops that give the same elements another shape or order of axes.

#include "umiak/ops/shape/shape.h"

#include "umiak/dispatch/call.h"

namespace umiak {
namespace {

/// An op that keeps the row-major order. `Rule` has its name, fields and `shape_for`.
template <class Rule>
struct Reshaping : Rule {
  static constexpr bool keeps_lod = true;
  static constexpr bool views_all = true;

  Spec infer(const Tensor& x) const { return {this->shape_for(x.shape()), x.dtype()}; }
  Array view(const Backend& on, const Array& x) const {
    return reshaped(on, x, this->shape_for(x.shape()));
  }
  static Grads backward(const Tensor& grad, const Saved& saved) {
    return {reshape(grad, saved.spec(0).shape)};
  }
};

struct Reshape {
  static constexpr std::string_view name = "reshape";
  Shape shape;
  bool zero_copies = false;
  UMIAK_FIELDS(shape, zero_copies)

  Shape shape_for(const Shape& from) const {
    const Check check{name};
    const bool copies = zero_copies && (!from.contains(0) || shape.contains(-1));
    // Copied axes are left out of both counts, so that they may be empty or unknown.
    Shape result = shape;
    Shape old_sizes = from;
    Shape new_sizes = shape;
    int open = -1;
    for (int axis = 0; axis < result.rank(); ++axis) {
      if (shape[axis] < 0) {
        check.value(shape[axis] == -1 && open < 0, "shape ", shape,
                    " may have one -1 and no other negative size");
        open = axis;
        new_sizes[axis] = 1;
      } else if (shape[axis] == 0 && copies) {
        check.value(axis < from.rank(), "the 0 at position ", axis, " of ", shape,
                    " has no axis of ", from, " to copy");
        result[axis] = from[axis];
        old_sizes[axis] = new_sizes[axis] = 1;
      }
    }
    const int64_t total = element_count(old_sizes);
    const int64_t given = element_count(new_sizes);
    const bool fits = open < 0 ? given == total : total == 0 || (given > 0 && total % given == 0);
    check.value(total == kUnknown || fits, "cannot give shape ", shape, " to a tensor of shape ",
                from);
    if (open >= 0) result[open] = total <= 0 ? total : total / given;
    return result;
  }
};

struct Squeeze {
  static constexpr std::string_view name = "squeeze";
  Dims axes;
  UMIAK_FIELDS(axes)

  Shape shape_for(const Shape& from) const {
    Dims named;
    for (const int64_t axis : axes)
      named.push_back(Check{name}.axis(axis, std::max(from.rank(), 1)));
    Shape shape;
    for (int axis = 0; axis < from.rank(); ++axis) {
      const bool goes =
          axes.empty() ? from[axis] == 1 : named.contains(axis) && agree(from[axis], 1);
      if (!goes) shape.push_back(from[axis]);
    }
    return shape;
  }
};

struct Unsqueeze {
  static constexpr std::string_view name = "unsqueeze";
  Dims axes;
  UMIAK_FIELDS(axes)

  Shape shape_for(Shape shape) const {
    for (const int64_t axis : axes)
      shape = shape.insert(Check{name}.axis(axis, shape.rank() + 1), 1);
    return shape;
  }
};

struct Flatten {
  static constexpr std::string_view name = "flatten";
  int64_t start_axis;
  int64_t stop_axis;
  UMIAK_FIELDS(start_axis, stop_axis)

  Shape shape_for(const Shape& from) const {
    const Check check{name};
    const Shape shape = from.empty() ? Shape{1} : from;
    const int begin = check.axis(start_axis, shape.rank());
    const int end = check.axis(stop_axis, shape.rank()) + 1;
    check.value(begin < end, "start_axis ", start_axis, " comes after stop_axis ", stop_axis);
    return shape.splice(begin, end, {element_count(shape.slice(begin, end))});
  }
};

struct ViewShape : Reshaping<Reshape> {
  static constexpr std::string_view name = "view_shape";

  Array view(const Backend& /*on*/, const Array& x) const {
    const std::optional<Array> same = x.reshape(shape_for(x.shape()));
    if (same) return *same;
    Check{"view"}.fail(ErrorKind::Value, "strides ", x.strides(), " cannot be seen as shape ",
                       shape, "; reshape copies where it must");
  }
};

struct ViewDtype {
  static constexpr std::string_view name = "view_dtype";
  DType dtype;
  UMIAK_FIELDS(dtype)

  Spec infer(const Tensor& x) const {
    Shape shape = x.shape();
    if (item_size(dtype) == item_size(x.dtype())) return {shape, dtype};
    const Check check{"view"};
    check.value(!shape.empty(), "a ", x.dtype(), " without axes cannot be seen as ", dtype);
    if (shape.back() == kUnknown) return {shape, dtype};
    const int64_t bytes = element_count({shape.back(), item_size(x.dtype())});
    check.value(bytes % item_size(dtype) == 0, "rows of ", bytes, " bytes cannot be seen as ",
                dtype);
    shape.back() = bytes / item_size(dtype);
    return {shape, dtype};
  }

  Array make(const Backend& /*on*/, const Array& x) const {
    const Spec spec = infer(Tensor(x));
    const int64_t size = item_size(dtype);
    if (size == x.item_size()) return {x.storage(), x.data(), spec, x.strides()};
    Check{"view"}.value(x.is_contiguous() && reinterpret_cast<intptr_t>(x.data()) % size == 0,
                        "needs a contiguous, aligned tensor to change the size of its elements");
    return {x.storage(), x.data(), spec, contiguous_strides(spec.shape)};
  }
};

struct Transpose {
  static constexpr std::string_view name = "transpose";
  static constexpr bool views_all = true;
  Dims perm;
  UMIAK_FIELDS(perm)

  Spec infer(const Tensor& x) const {
    Check{name}.value(perm.rank() == x.rank(), "perm ", perm, " must name each axis of shape ",
                      x.shape());
    Shape shape;
    for (const int64_t axis : perm) shape.push_back(x.shape(static_cast<int>(axis)));
    return {shape, x.dtype()};
  }

  Array view(const Backend& /*on*/, const Array& x) const { return x.permute(perm); }

  Grads backward(const Tensor& grad, const Saved& /*saved*/) const {
    Dims inverse = perm;
    for (int axis = 0; axis < perm.rank(); ++axis) inverse[static_cast<int>(perm[axis])] = axis;
    return {transpose(grad, inverse)};
  }
};

struct Flip {
  static constexpr std::string_view name = "flip";
  Dims axis;
  UMIAK_FIELDS(axis)

  static Spec infer(const Tensor& x) { return x.spec(); }

  void run(const Backend& on, Array x, const Array& out) const {
    for (int at = 0; at < x.rank(); ++at) {
      if (axis.contains(at)) x = x.slice(at, x.shape(at) - 1, x.shape(at), -1);
    }
    on.copy(x, out);
  }

  Grads backward(const Tensor& grad, const Saved& /*saved*/) const { return {call(*this, grad)}; }
};

Dims identity_order(int rank) {
  Dims order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  return order;
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) { return call(Reshaping<Reshape>{{shape}}, x); }

Tensor reshape_copying_zeros(const Tensor& x, const Shape& shape) {
  return call(Reshaping<Reshape>{{shape, true}}, x);
}

Tensor view(const Tensor& x, const Shape& shape) { return call(ViewShape{{{shape, true}}}, x); }
Tensor view(const Tensor& x, DType dtype) { return call(ViewDtype{dtype}, x); }

Tensor squeeze(const Tensor& x, const Dims& axes) { return call(Reshaping<Squeeze>{{axes}}, x); }

Tensor unsqueeze(const Tensor& x, const Dims& axes) {
  return call(Reshaping<Unsqueeze>{{axes}}, x);
}

Tensor flatten(const Tensor& x, int64_t first, int64_t last) {
  return call(Reshaping<Flatten>{{first, last}}, x);
}

Tensor transpose(const Tensor& x, const Dims& order) {
  return call(Transpose{distinct_axes(Check{"transpose"}, order, x.rank())}, x);
}

Tensor swapaxes(const Tensor& x, int64_t first, int64_t second) {
  const Check check{"swapaxes"};
  Dims order = identity_order(x.rank());
  std::swap(order[check.axis(first, x.rank())], order[check.axis(second, x.rank())]);
  return call(Transpose{order}, x);
}

Tensor moveaxis(const Tensor& x, const Dims& source, const Dims& destination) {
  const Check check{"moveaxis"};
  check.value(source.rank() == destination.rank(), "source ", source, " and destination ",
              destination, " differ in length");
  const Dims from = distinct_axes(check, source, x.rank());
  const Dims to = distinct_axes(check, destination, x.rank());
  Dims order = Dims::filled(x.rank(), -1);
  for (int i = 0; i < from.rank(); ++i) order[static_cast<int>(to[i])] = from[i];
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!from.contains(axis)) *std::ranges::find(order, -1) = axis;
  }
  return call(Transpose{order}, x);
}

Tensor reverse_axes(const Tensor& x) {
  Dims order = identity_order(x.rank());
  std::ranges::reverse(order);
  return call(Transpose{order}, x);
}

Tensor flip(const Tensor& x, const Dims& axes) {
  return call(Flip{distinct_axes(Check{"flip"}, axes, x.rank())}, x);
}

}  // namespace umiak
