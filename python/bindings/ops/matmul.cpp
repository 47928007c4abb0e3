#include "umiak/ops/linalg/matmul.h"

#include "bindings/machinery/api.h"
#include "umiak/ops/linalg/einsum.h"
#include "umiak/ops/linalg/linalg.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::python {
namespace {

const Family kMatmul([](Api& api) {
  api.add(kOps | kTensor | kLinalg, "matmul(x, y, transpose_x=False, transpose_y=False, name=None)",
          "Returns the matrix product over the last two axes; the others broadcast. A vector is a "
          "row on the left and a column on the right.",
          matmul);
  api.method("mm(input, mat2, name=None)", "Returns `matmul(input, mat2)`.",
             [](const Tensor& x, const Tensor& y) { return matmul(x, y); });
  api.method("bmm(x, y, name=None)", "Returns the products of [batch, m, k] and [batch, k, n].",
             bmm);
  api.method("mv(x, vec, name=None)", "Returns the product of a matrix and a vector.", mv);
  api.method("dot(x, y, name=None)",
             "Returns the inner product of two vectors, or of each pair of rows of two matrices.",
             dot);
  api.method("outer(x, y, name=None)",
             "Returns the matrix of each element of `x` times each element of `y`.", outer);
  api.method("addmm(input, x, y, beta=1.0, alpha=1.0, name=None)",
             "Returns `beta * input + alpha * (x @ y)` for matrices.", addmm);
  api.function("einsum(equation, *operands)",
               "Returns the products and sums that an equation such as 'bij,bjk->bik' states.",
               [](const std::string& equation, const Tensors& operands) {
                 return einsum(equation, operands);
               });
  api.method("inverse(x, name=None)", "Returns the inverse of each matrix.", inverse);
  api.linalg("inv(x, name=None)", "Returns the inverse of each matrix.", inverse);
  api.linalg("solve(x, y, left=True, name=None)",
             "Returns the `z` with `x @ z == y`, or without `left` with `z @ x == y`.",
             [](const Tensor& x, const Tensor& y, bool left) {
               if (left) return solve(x, y);
               return swapaxes(solve(swapaxes(x, -1, -2), swapaxes(y, -1, -2)), -1, -2);
             });
  api.internal("orthonormalize(x)", "Returns the nearest matrix with orthonormal rows or columns.",
               orthonormalize);
  api.functional("linear(x, weight, bias=None, name=None)",
                 "Returns `x @ weight + bias`, for a weight of shape [in, out].",
                 [](const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
                   return linear(x, weight, bias.value_or(Tensor()));
                 });
});

}  // namespace
}  // namespace umiak::python
