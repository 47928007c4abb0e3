#include "umiak/ops/linalg/p_norm.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/loose.h"
#include "umiak/ops/elementwise/elementwise.h"

namespace umiak::python {
namespace {

/// A norm's `p`.
struct Order {
  enum class Kind : uint8_t { Number, Frobenius, Nuclear };
  Kind kind = Kind::Frobenius;
  double p = 2;
};

}  // namespace

template <>
struct Convert<Order> {
  static std::string type() { return "float | str"; }
  static Order from(nb::handle value, const Argument& argument) {
    if (!nb::isinstance<nb::str>(value)) {
      return {Order::Kind::Number, from_python<double>(value, argument)};
    }
    const std::string name = from_python<std::string>(value, argument);
    Check{argument.function}.value(name == "fro" || name == "nuc",
                                   "p must be a number, 'fro' or 'nuc', got '", name, "'");
    return {name == "fro" ? Order::Kind::Frobenius : Order::Kind::Nuclear};
  }
};

namespace {

Tensor norm_of_matrices(const Tensor& x, Order order, const Dims& axes, bool keepdim) {
  if (order.kind == Order::Kind::Number) return matrix_norm(x, order.p, axes, keepdim);
  if (order.kind == Order::Kind::Nuclear) return nuclear_norm(x, axes, keepdim);
  Check{"matrix_norm"}.value(axes.rank() == 2, "needs two axes, got ", axes);
  return vector_norm(x, 2, axes, keepdim);
}

Tensor norm(const Tensor& input, std::optional<Order> given, const std::optional<Dims>& axis,
            bool keepdim, std::optional<DType> dtype) {
  const Tensor x = dtype ? cast(input, *dtype) : input;
  const Order order = given.value_or(Order{});
  const Dims axes = axis.value_or(Dims{});
  if (axes.empty() && order.kind == Order::Kind::Nuclear) {
    Check{"norm"}.value(x.rank() == 2, "'nuc' needs a matrix or two axes, got shape ", x.shape());
    return nuclear_norm(x, {0, 1}, keepdim);
  }
  if (axes.rank() == 2 || order.kind == Order::Kind::Nuclear) {
    return norm_of_matrices(x, order, axes, keepdim);
  }
  return vector_norm(x, order.p, axes, keepdim);
}

const Family kNorm([](Api& api) {
  api.add(kOps | kTensor | kLinalg,
          "norm(x, p=None, axis=None, keepdim=False, *, dtype=None, name=None)",
          "Returns `matrix_norm` for two axes or for p='nuc', and otherwise `vector_norm`. "
          "The default p is the Euclidean or Frobenius norm.",
          norm);
  api.linalg("vector_norm(x, p=2.0, axis=None, keepdim=False, name=None, *, dtype=None)",
             "Returns the p-norm along `axis`, or along all axes. p=0 counts the nonzero elements.",
             [](const Tensor& x, double p, const std::optional<Dims>& axes, bool keepdim,
                std::optional<DType> dtype) {
               return vector_norm(dtype ? cast(x, *dtype) : x, p, axes.value_or(Dims{}), keepdim);
             });
  api.linalg(
      "matrix_norm(x, p='fro', axis=[-2, -1], keepdim=False, name=None)",
      "Returns a norm of the matrices on two axes: 'fro', 'nuc', or the operator norm for a p "
      "of 1, 2 or inf. A negative p takes the smallest in place of the largest.",
      norm_of_matrices);
  api.functional("normalize(x, p=2, axis=1, epsilon=1e-12, name=None)",
                 "Returns `x` over its p-norm along `axis`, or over `epsilon` if that is larger.",
                 normalize);
  api.method("dist(x, y, p=2, name=None)", "Returns the p-norm of all of `x - y`.", dist);
  api.method("cdist(x, y, p=2.0, compute_mode='use_mm_for_euclid_dist_if_necessary', name=None)",
             "Returns the distances [..., n, m] between the points [..., n, d] and [..., m, d]. "
             "Every `compute_mode` gives the result of taking differences, which does not cancel.",
             [](const Data& x, const Data& y, double p, const std::string& mode) {
               Check{"cdist"}.value(mode == "use_mm_for_euclid_dist_if_necessary" ||
                                        mode == "use_mm_for_euclid_dist" ||
                                        mode == "donot_use_mm_for_euclid_dist",
                                    "there is no compute_mode '", mode, "'");
               return cdist(x, y, p);
             });
});

}  // namespace
}  // namespace umiak::python
