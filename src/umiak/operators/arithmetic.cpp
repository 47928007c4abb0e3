// Operators on two tensors or more, and those that also take SelectedRows.

#include "umiak/core/subnormals.h"
#include "umiak/operators/adapter.h"
#include "umiak/ops/creation.h"
#include "umiak/ops/elementwise.h"
#include "umiak/ops/matmul.h"
#include "umiak/ops/reduction.h"
#include "umiak/ops/shape.h"
#include "umiak/ops/sparse.h"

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
  if (is_integer(x.dtype()) && is_integer(y.dtype())) {
    // Paddle 1.x divides integers as C does.
    if (divides) return trunc_divide(x, y);
    if (Kind == BinaryOp::Remainder) return x - trunc_divide(x, y) * y;
  }
  return binary(Kind, x, y);
}

template <BinaryOp Kind>
void register_binary(std::string_view type) {
  register_operator({type, "X Y", "Out", "axis", combine<Kind>});
}

/// The product of two tensors as matrices, whose first so many axes make their rows.
Tensor multiply_flat(Op op) {
  const auto as_matrix = [&](std::string_view slot, std::string_view attribute) {
    const Tensor x = op.dense(slot);
    const int64_t cut = op.integer(attribute, 1);
    op.check.value(cut > 0 && cut < x.rank(), attribute, " is ", cut, " for shape ", x.shape());
    const Shape rows = x.shape().slice(0, static_cast<int>(cut));
    const Shape columns = x.shape().slice(static_cast<int>(cut), x.rank());
    return std::tuple(reshaped(x, {element_count(rows), element_count(columns)}), rows, columns);
  };
  const auto [x, rows, x_columns] = as_matrix("X", "x_num_col_dims");
  const auto [y, y_rows, columns] = as_matrix("Y", "y_num_col_dims");
  const FlushSubnormals flush;
  return reshaped(matmul(x, y), columns.splice(0, 0, rows));
}

Tensor multiply_matrices(Op op) {
  const Tensor product = matmul(op.dense("X"), op.dense("Y"), op.flag("transpose_X", false),
                                op.flag("transpose_Y", false));
  const double alpha = op.real("alpha", 1);
  return one_or_more(alpha == 1 ? product : scale(product, alpha));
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
  const Operand factor = op.has_input("ScaleTensor") ? Operand(reshape(op.dense("ScaleTensor"), {}))
                                                     : op.real("scale", 1);
  const Tensor scaled =
      scale(values_of(x), factor, op.real("bias", 0), op.flag("bias_after_scale", true));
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
  register_binary<Divide>("elementwise_div");
  register_binary<FloorDivide>("elementwise_floordiv");
  register_binary<Remainder>("elementwise_mod");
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
  register_operator({"elementwise_mul", "X Y", "Out", "axis", multiply_elements});
  register_operator({"mul", "X Y", "Out", "x_num_col_dims y_num_col_dims", multiply_flat});
  register_operator({"matmul", "X Y", "Out", "transpose_X transpose_Y alpha", multiply_matrices});
  register_operator({"sum", "X", "Out", "height_sections", sum_terms});
  register_operator(
      {"scale", "X ScaleTensor", "Out", "scale bias bias_after_scale", scale_elements});
  register_operator({"sqrt", "X", "Out", "", square_roots});
  register_operator({"share_data", "X", "Out", "", share_data});
}

}  // namespace umiak::operators
