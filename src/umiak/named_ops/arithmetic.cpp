// Operators on two tensors or more, and those that also take SelectedRows.

#include "umiak/named_ops/adapter.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/sparse.h"

namespace umiak::operators {
namespace {

Shape whole_shape(const Tensor& x) { return x.is_sparse() ? x.sparse().dense_shape() : x.shape(); }

/// Sets Out to `values` with the rows or the LoD of `x`.
void set_like(OperatorContext& op, const Tensor& x, const Tensor& values) {
  const Tensor out = distinct(values);
  out.set_lod(out.rank() > 0 && x.rank() > 0 && agree(out.shape(0), x.shape(0)) ? x.lod()
                                                                                : nullptr);
  op.set_output("Out", with_rows_of(x, out));
}

/// `part` with as many axes of size 1 at its end as make its first one meet `axis` of `whole`.
Tensor aligned(Op op, Tensor part, const Tensor& whole) {
  const int64_t axis = op.integer("axis", -1);
  if (axis == -1 || part.rank() >= whole.rank()) return part;
  while (part.rank() > 0 && axis + part.rank() > whole.rank() && part.shape().back() == 1) {
    part = squeeze(part, {-1});
  }
  op.check.value(axis >= 0 && axis + part.rank() <= whole.rank(), "shape ", part.shape(),
                 " does not fit in ", whole.shape(), " from axis ", axis);
  while (axis + part.rank() < whole.rank()) part = unsqueeze(part, {-1});
  return part;
}

template <BinaryOp Kind>
Tensor combine(Op op) {
  const Tensor x = aligned(op, op.dense("X"), op.dense("Y"));
  const Tensor y = aligned(op, op.dense("Y"), x);
  const bool divides = Kind == BinaryOp::Divide || Kind == BinaryOp::FloorDivide;
  // At first, Paddle divided integers as C does.
  if (is_integer(op.dtype("out_dtype", x.dtype())) && is_integer(y.dtype()) &&
      !op.flag("floors", false)) {
    if (divides) return trunc_divide(x, y);
    if (Kind == BinaryOp::Remainder) return x - trunc_divide(x, y) * y;
  }
  return binary(Kind, x, y);
}

template <BinaryOp Kind>
void register_binary(std::string_view type, const Names& attributes = "axis") {
  register_operator({type, "X Y", "Out", attributes, combine<Kind>});
}

Tensor shift_right(Op op) {
  return op.flag("is_arithmetic", true) ? combine<BinaryOp::ShiftRight>(op)
                                        : shift_in_zeros(op.dense("X"), op.dense("Y"));
}

/// Paddle 2 states a tolerance as text, and Paddle 3 gives a number or a tensor.
Tensor are_close(Op op) {
  const auto tolerance = [&](std::string_view slot, std::string_view name, double fallback) {
    if (op.has_input(slot)) return op.number(slot);
    return op.has_text(name) ? parse_number(op, op.text(name, "")).real() : op.real(name, fallback);
  };
  return isclose(op.dense("Input"), op.dense("Other"), tolerance("Rtol", "rtol", 1e-5),
                 tolerance("Atol", "atol", 1e-8), op.flag("equal_nan", false));
}

void sum_terms(OperatorContext& op) {
  const Tensors terms = op.inputs("X");
  Tensors dense;
  Tensors sparse;
  for (const Tensor& term : terms) {
    op.check.value(
        agree(whole_shape(term), whole_shape(terms[0])) && term.dtype() == terms[0].dtype(),
        "cannot add ", terms[0].dtype(), whole_shape(terms[0]), " and ", term.dtype(),
        whole_shape(term));
    (term.is_sparse() ? sparse : dense).push_back(term);
  }
  if (dense.empty()) {
    const Tensor slots = concat_rows(sparse);
    const bool merges =
        !op.has_attribute("height_sections") && op.output("Out").kind() != Cell::Kind::Dense;
    return op.set_output("Out", merges ? merge_rows(slots) : slots);
  }
  const Tensor total = add_n(dense);
  for (const Tensor& term : sparse) add_rows(total, term);
  total.set_lod(dense[0].lod());
  op.set_output("Out", total);
}

void scale_elements(OperatorContext& op) {
  const Tensor x = op.input("X", Cell::Rows::Table);
  // Paddle first brings both numbers to the dtype of X.
  const auto number = [&](std::string_view name, double fallback) {
    const Scalar given = op.scalar(name, fallback);
    return is_integer(x.dtype()) ? Scalar(given.integer()) : Scalar(given.real());
  };
  const Operand factor = op.has_input("ScaleTensor")
                             ? Operand(cast(op.dense("ScaleTensor"), compute_dtype(x.dtype())))
                             : number("scale", 1);
  const Tensor scaled =
      scale(values_of(x), factor, number("bias", 0), op.flag("bias_after_scale", true));
  set_like(op, x, scaled);
}

void square_roots(OperatorContext& op) {
  const Tensor x = op.input("X", Cell::Rows::Table);
  set_like(op, x, sqrt(values_of(x)));
}

void multiply_elements(OperatorContext& op) {
  const Tensor x = op.input("X", Cell::Rows::Any);
  Tensor y = op.input("Y", Cell::Rows::Any);
  if (!x.is_sparse() && !y.is_sparse()) return set_like(op, x, combine<BinaryOp::Multiply>(op));
  if (y.is_sparse()) {
    op.check.value(
        x.is_sparse() && x.shape() == y.shape() &&
            equal_all(Tensor(x.sparse().rows), Tensor(y.sparse().rows)).item().real() != 0,
        "a sparse Y needs a sparse X with the same rows and shape");
  } else {
    op.check.value(y.size() == 1, "a sparse X needs a dense Y of one element, got shape ",
                   y.shape());
    y = reshape(cast(y, x.dtype()), {});
  }
  op.set_output("Out", with_rows_of(x, values_of(x) * values_of(y)));
}

void share_data(OperatorContext& op) {
  const Tensor x = op.input("X", Cell::Rows::Table);
  const Tensor view = reshape(values_of(x), x.shape());
  view.set_lod(x.lod());
  op.share("X", "Out", with_rows_of(x, view));
}

}  // namespace

void register_arithmetic() {
  using enum BinaryOp;
  register_binary<Add>("elementwise_add");
  register_binary<Subtract>("elementwise_sub");
  register_binary<Divide>("elementwise_div", "axis out_dtype");
  register_binary<FloorDivide>("elementwise_floordiv", "axis floors");
  register_binary<Remainder>("elementwise_mod", "axis floors");
  register_binary<Pow>("elementwise_pow");
  register_binary<Maximum>("elementwise_max");
  register_binary<Minimum>("elementwise_min");
  register_binary<Equal>("equal");
  register_binary<NotEqual>("not_equal");
  register_binary<Less>("less_than");
  register_binary<LessEqual>("less_equal");
  register_binary<Greater>("greater_than");
  register_binary<GreaterEqual>("greater_equal");
  register_binary<LogicalAnd>("logical_and");
  register_binary<LogicalOr>("logical_or");
  register_binary<LogicalXor>("logical_xor");
  register_binary<BitwiseAnd>("bitwise_and");
  register_binary<BitwiseOr>("bitwise_or");
  register_binary<BitwiseXor>("bitwise_xor");
  // To the left, both kinds of shift are alike.
  register_binary<ShiftLeft>("bitwise_left_shift", "is_arithmetic");
  register_operator({"bitwise_right_shift", "X Y", "Out", "is_arithmetic", shift_right});
  register_binary<Fmax>("elementwise_fmax");
  register_binary<Fmin>("elementwise_fmin");
  register_binary<Heaviside>("elementwise_heaviside");
  register_operator(
      {"atan2", "X1 X2", "Out", "", [](Op op) { return atan2(op.dense("X1"), op.dense("X2")); }});
  register_operator({"where", "Condition X Y", "Out", "", [](Op op) {
                       return where(op.dense("Condition"), op.dense("X"), op.dense("Y"));
                     }});
  register_operator({"masked_fill", "X Mask Value", "Out", "", [](Op op) {
                       return masked_fill(op.dense("X"), op.dense("Mask"), op.dense("Value"));
                     }});
  register_operator({"lerp", "X Y Weight", "Out", "",
                     [](Op op) { return lerp(op.dense("X"), op.dense("Y"), op.dense("Weight")); }});
  register_operator({"isclose", "Input Other Rtol Atol", "Out", "rtol atol equal_nan", are_close});
  register_operator({"allclose", "Input Other Rtol Atol", "Out",
                     "rtol atol equal_nan allows_rank_0",
                     [](Op op) { return one_or_more(op, all(are_close(op))); }});
  register_operator({"equal_all", "X Y", "Out", "allows_rank_0", [](Op op) {
                       return one_or_more(op, reshape(equal_all(op.dense("X"), op.dense("Y")), {}));
                     }});
  register_operator({"elementwise_mul", "X Y", "Out", "axis", multiply_elements});
  register_operator({"sum", "X", "Out", "height_sections", sum_terms});
  register_operator(
      {"scale", "X ScaleTensor", "Out", "scale bias bias_after_scale", scale_elements});
  register_operator({"sqrt", "X", "Out", "", square_roots});
  register_operator({"share_data", "X", "Out", "", share_data});
}

}  // namespace umiak::operators
