#include "umiak/ops/sparse/products.h"

#include "umiak/core/host_vector.h"
#include "umiak/dispatch/call.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

using Form = MatrixPattern::Form;

CsrPattern pattern_on(Place place, const Form& form) {
  return {to_place(form.on_device.starts, place), to_place(form.on_device.columns, place)};
}

/// The entries' values in the form's order.
Array sorted(const Form& form, const Array& values) {
  return form.order.defined() ? gather(Tensor(values), form.order).array() : values;
}

/// The inverse of `sorted`.
Array unsorted(const Form& form, const Array& values) {
  if (!form.order.defined()) return values;
  return sum_at({.op = "sparse"}, values.shape(), {&form.order, 1}, Tensor(values)).array();
}

void check_shape(const Check& check, const Tensor& x, const Shape& shape) {
  check.value(x.shape() == shape, "needs shape ", shape, ", got ", x.shape());
}

/// The second size of a matrix of that height.
int64_t width_of(const Check& check, const Tensor& x, int64_t height) {
  check.value(x.rank() == 2 && x.shape(0) == height, "needs a matrix of ", height,
              " rows, got shape ", x.shape());
  return x.shape(1);
}

struct CsrMatmul {
  static constexpr std::string_view name = "csr_matmul";
  static constexpr bool needs_values = true;
  SharedPattern pattern;
  bool transposed;

  Spec infer(const Tensor& values, const Tensor& dense) const {
    check_shape({name}, values, {pattern->count()});
    const int64_t width = width_of({name}, dense, pattern->shape()[transposed ? 0 : 1]);
    return {{pattern->shape()[transposed ? 1 : 0], width}, dense.dtype()};
  }

  void run(const Backend& on, const Array& values, const Array& dense, const Array& out) const {
    const Form& form = pattern->form(transposed);
    on.csr_matmul(pattern_on(out.place(), form), on.contiguous(sorted(form, values), out.dtype()),
                  on.contiguous(dense, out.dtype()), out);
  }

  static Keep keep_for(const Saved& saved) {
    return Keep::input(0).when(saved.wants(1)) | Keep::input(1).when(saved.wants(0));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    Grads grads(2);
    if (saved.wants(0)) {
      grads[0] = transposed ? sampled_matmul(pattern, saved.input(1), grad)
                            : sampled_matmul(pattern, grad, saved.input(1));
    }
    if (saved.wants(1)) grads[1] = csr_matmul(pattern, saved.input(0), grad, !transposed);
    return grads;
  }
};

struct SampledMatmul {
  static constexpr std::string_view name = "sampled_matmul";
  static constexpr bool needs_values = true;
  SharedPattern pattern;

  Spec infer(const Tensor& x, const Tensor& y) const {
    check_shape({name}, y, {pattern->shape()[1], width_of({name}, x, pattern->shape()[0])});
    return {{pattern->count()}, x.dtype()};
  }

  Array make(const Backend& on, const Array& x, const Array& y) const {
    const Array out({{pattern->count()}, x.dtype()}, x.place());
    on.sampled_matmul(pattern_on(x.place(), pattern->form()), on.contiguous(x, x.dtype()),
                      on.contiguous(y, x.dtype()), out);
    return unsorted(pattern->form(), out);
  }

  static Keep keep_for(const Saved& saved) { return CsrMatmul::keep_for(saved); }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {saved.wants(0) ? csr_matmul(pattern, grad, saved.input(1)) : Tensor(),
            saved.wants(1) ? csr_matmul(pattern, grad, saved.input(0), true) : Tensor()};
  }
};

/// The values of one of a, b and `a @ b` by `host::contract`, from the next two in cyclic order.
/// Its gradients are the other two such ops.
struct Contract {
  static constexpr std::string_view name = "sparse_matmul";
  static constexpr bool needs_values = true;
  ProductPattern patterns;
  size_t wanted;

  size_t after(size_t steps) const { return (wanted + steps) % 3; }

  Spec infer(const Tensor& next, const Tensor& last) const {
    check_shape({name}, next, {patterns[after(1)]->count()});
    check_shape({name}, last, {patterns[after(2)]->count()});
    return {{patterns[wanted]->count()}, next.dtype()};
  }

  Array make(const Backend& /*on*/, const Array& next, const Array& last) const {
    const auto form = [&](size_t part) -> const Form& { return patterns[part]->form(); };
    std::array<Array, 3> values;
    values[wanted] = Array({{patterns[wanted]->count()}, next.dtype()}, Place{});
    values[after(1)] = on_host(sorted(form(after(1)), next), next.dtype());
    values[after(2)] = on_host(sorted(form(after(2)), last), next.dtype());
    host::contract({form(0).on_host, form(1).on_host, form(2).on_host}, patterns[2]->shape()[1],
                   values, static_cast<int>(wanted));
    return unsorted(form(wanted), to_place(values[wanted], next.place()));
  }

  static Keep keep_for(const Saved& saved) { return CsrMatmul::keep_for(saved); }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {saved.wants(0) ? call(Contract{patterns, after(1)}, saved.input(1), grad) : Tensor(),
            saved.wants(1) ? call(Contract{patterns, after(2)}, grad, saved.input(0)) : Tensor()};
  }
};

template <class Op>
Tensor call_widened(const Op& op, const Tensor& x, const Tensor& y) {
  const Check check{op.name};
  check_same_dtype(check, x, y);
  return cast(call(op, widen(check, x), widen(check, y)), x.dtype());
}

Array checked_copy(const Check& check, const Tensor& coordinates, int64_t size) {
  Array copy = host_vector(integers_of(on_host(coordinates.array(), DType::Int64)));
  check.index(std::ranges::all_of(integers_of(copy),
                                  [&](int64_t index) { return index >= 0 && index < size; }),
              "an index is out of range for size ", size);
  return copy;
}

}  // namespace

MatrixPattern::MatrixPattern(const Tensor& rows, const Tensor& columns, const Shape& shape,
                             Place place)
    : shape_(shape), place_(place) {
  const Check check{"sparse"};
  check.value(shape.rank() == 2 && shape[0] >= 0 && shape[1] >= 0, "no matrix has shape ", shape);
  check_shape(check, columns, rows.shape());
  by_row_ = form_of(host::sort_by_row(checked_copy(check, rows, shape[0]),
                                      checked_copy(check, columns, shape[1]), shape[0]));
}

MatrixPattern::MatrixPattern(const MatrixPattern& a, const MatrixPattern& b)
    : shape_{a.shape_[0], b.shape_[1]}, place_(a.place_) {
  Check{Contract::name}.value(a.shape_[1] == b.shape_[0], "cannot multiply shapes ", a.shape_,
                              " and ", b.shape_);
  by_row_ = form_of({host::product_pattern(a.form().on_host, b.form().on_host, shape_[1]), {}});
}

const Form& MatrixPattern::form(bool transposed) const {
  if (!transposed) return by_row_;
  std::call_once(has_transpose_, [&] {
    const CsrPattern& own = by_row_.on_host;
    by_column_ = form_of(host::sort_by_row(own.columns, host::rows_of(own), shape_[1]));
    if (by_row_.order.defined())
      by_column_.order = Tensor(sorted(by_column_, by_row_.order.array()));
  });
  return by_column_;
}

Form MatrixPattern::form_of(const host::SortedEntries& sorted) const {
  const auto& [pattern, order] = sorted;
  return {pattern,
          {to_place(pattern.starts, place_), to_place(pattern.columns, place_)},
          order.has_data() ? Tensor(to_place(order, place_)) : Tensor()};
}

Tensor csr_matmul(const SharedPattern& pattern, const Tensor& values, const Tensor& dense,
                  bool transposed) {
  return call_widened(CsrMatmul{pattern, transposed}, values, dense);
}

Tensor sampled_matmul(const SharedPattern& pattern, const Tensor& x, const Tensor& y) {
  return call_widened(SampledMatmul{pattern}, x, y);
}

Tensor sparse_matmul(const ProductPattern& patterns, const Tensor& a, const Tensor& b) {
  return call_widened(Contract{patterns, 2}, a, b);
}

}  // namespace umiak
