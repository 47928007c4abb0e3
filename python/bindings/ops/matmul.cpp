#include "umiak/ops/linalg/matmul.h"

#include "bindings/machinery/api.h"
#include "umiak/ops/linalg/einsum.h"
#include "umiak/ops/linalg/products.h"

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
  api.method("baddbmm(input, x, y, beta=1.0, alpha=1.0, name=None)",
             "Returns `beta * input + alpha * bmm(x, y)`. An `input` of two axes has a row for "
             "each matrix of the batch.",
             baddbmm);
  api.add(kOps | kTensor | kLinalg, "cross(x, y, axis=9, name=None)",
          "Returns the cross products along an axis of size 3, by default the first such.",
          [](const Tensor& x, const Tensor& y, std::optional<int64_t> axis) {
            return cross(x, y, axis.value_or(kFirstAxisOfThree));
          });
  api.method("kron(x, y, name=None)",
             "Returns the Kronecker product: a copy of `y` for each element of `x`, times that.",
             kron);
  api.add(kTensor | kLinalg, "multi_dot(x, name=None)",
          "Returns the product of a list of matrices, grouped for the fewest multiplications. The "
          "first and the last may be vectors.",
          [](const Tensors& factors) { return multi_dot(factors); });
  api.functional("linear(x, weight, bias=None, name=None)",
                 "Returns `x @ weight + bias`, for a weight of shape [in, out].",
                 [](const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
                   return linear(x, weight, bias.value_or(Tensor()));
                 });
});

}  // namespace
}  // namespace umiak::python
