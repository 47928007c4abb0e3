// Products of matrices and vectors.

#include "umiak/core/subnormals.h"
#include "umiak/named_ops/adapter.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/einsum.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/linalg/solve.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::operators {
namespace {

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
  return one_or_more(op, alpha == 1 ? product : scale(product, alpha));
}

Tensor multiply_v2(Op op) {
  return one_or_more(op, matmul(op.dense("X"), op.dense("Y"), op.flag("trans_x", false),
                                op.flag("trans_y", false)));
}

/// At first, each product kept an axis of size 1.
Tensor inner_products(Op op) {
  const Tensor products = dot(op.dense("X"), op.dense("Y"));
  return op.flag("allows_rank_0", false) ? products : unsqueeze(products, {-1});
}

Tensor add_product(Op op) {
  return addmm(op.dense("Input"), op.dense("X"), op.dense("Y"), op.real("Beta", 1),
               op.real("Alpha", 1));
}

Tensor affine_map(Op op) {
  const Tensor weight = op.dense("W");
  return linear(op.dense("Input"),
                op.flag("transpose_weight", false) ? swapaxes(weight, 0, 1) : weight,
                op.optional("Bias"));
}

Tensor contract(Op op) {
  return one_or_more(op, einsum(op.text("equation", ""), op.inputs("Operands")));
}

}  // namespace

void register_products() {
  register_operator({"mul", "X Y", "Out", "x_num_col_dims y_num_col_dims", multiply_flat});
  register_operator(
      {"matmul", "X Y", "Out", "transpose_X transpose_Y alpha allows_rank_0", multiply_matrices});
  register_operator({"matmul_v2", "X Y", "Out", "trans_x trans_y allows_rank_0", multiply_v2});
  register_operator({"dot", "X Y", "Out", "allows_rank_0", inner_products});
  register_operator({"addmm", "Input X Y", "Out", "Alpha Beta", add_product});
  register_operator({"linear_v2", "Input W Bias", "Out", "transpose_weight", affine_map});
  register_operator({"einsum", "Operands", "Out", "equation allows_rank_0", contract});
  register_operator(
      {"bmm", "X Y", "Out", "", [](Op op) { return bmm(op.dense("X"), op.dense("Y")); }});
  register_operator(
      {"mv", "X Vec", "Out", "", [](Op op) { return mv(op.dense("X"), op.dense("Vec")); }});
  register_operator({"solve", "X Y", "Out", "", [](Op op) {
                       return solve_vectors_or_matrices(op.dense("X"), op.dense("Y"));
                     }});
  register_operator(
      {"inverse", "Input", "Output", "", [](Op op) { return inverse(op.dense("Input")); }});
}

}  // namespace umiak::operators
