#include "umiak/ops/elementwise/elementwise.h"

#include "umiak/ops/elementwise/special.h"
#include "umiak/schema/row.h"

namespace umiak::schema {
namespace {

template <Special kFunction>
Tensor special_of(Op op) {
  if (kFunction < Special::GammaInc) return special(kFunction, op.dense("X"));
  return special(kFunction, op.dense("X"), op.dense("Y"));
}

}  // namespace

Rows elementwise_rows() {
  return {
      {"abs acosh angle asinh atan bitwise_not ceil conj cos digamma erf floor imag is_empty "
       "lgamma log1p logical_not real relu relu6 sigmoid sign silu sin softsign sqrt swish tanh "
       "trunc",
       "(Tensor x) -> out"},
      {"acos asin atanh cosh erfinv exp expm1 log log10 log2 reciprocal rsqrt sinh square tan",
       "(Tensor x) -> out",
       {},
       {Precision::Full}},
      {"gammaln", "(Tensor x) -> out", {.type = "lgamma"}},
      {"polygamma",
       "(Tensor x, int n) -> out",
       {.body = [](Op op) { return polygamma(op.dense("X"), op.integer("n")); }}},
      {"i0", "(Tensor x) -> out", {.body = special_of<Special::I0>}},
      {"i0e", "(Tensor x) -> out", {.body = special_of<Special::I0e>}},
      {"i1", "(Tensor x) -> out", {.body = special_of<Special::I1>}},
      {"i1e", "(Tensor x) -> out", {.body = special_of<Special::I1e>}},
      {"logsigmoid", "(Tensor x) -> out", {}, {Precision::Widest, "log_sigmoid"}},
      {"tanh_shrink", "(Tensor x) -> out", {}, {Precision::Full, "tanhshrink"}},
      {"celu elu", "(Tensor x, float alpha) -> out"},
      {"gelu", "(Tensor x, bool approximate) -> out"},
      {"logit", "(Tensor x, double eps) -> out"},
      {"maxout", "(Tensor x, int groups, int axis) -> out"},
      {"round", "(Tensor x, int decimals=0) -> out"},
      {"selu", "(Tensor x, float scale, float alpha) -> out"},
      {"softplus", "(Tensor x, double beta, double threshold) -> out", {}, {Precision::Full}},
      {"stanh", "(Tensor x, float scale_a, float scale_b) -> out"},
      {"thresholded_relu", "(Tensor x, float threshold, float value=0) -> out"},
      {"assign", "(Tensor x) -> out", {}, {Precision::Untouched, "assign clone"}},
      {"share_data", "(Tensor x) -> out", {.type = "assign", .in_place = {{"out", "x"}}}},
      {"assign_out_",
       "(Tensor x, Tensor output) -> out",
       {.type = "assign", .renames = {{"output", ""}}, .in_place = {{"out", "output"}}}},
      {"cast",
       "(Tensor x, DataType dtype) -> out",
       {.renames = {{"dtype", "out_dtype"}}},
       {Precision::Untouched}},
      {"clip",
       "(Tensor x, Scalar min, Scalar max) -> out",
       {.computed = {{"min", "Min"}, {"max", "Max"}}}},
      {"hardshrink", "(Tensor x, float threshold) -> out", {.type = "hard_shrink"}},
      {"hardsigmoid", "(Tensor x, float slope, float offset) -> out", {.type = "hard_sigmoid"}},
      {"hardswish", "(Tensor x) -> out", {.type = "hard_swish"}},
      {"hardtanh", "(Tensor x, float t_min, float t_max) -> out", {.type = "brelu"}},
      {"increment", "(Tensor x, float value) -> out", {.renames = {{"value", "step"}}}},
      {"isfinite", "(Tensor x) -> out", {.type = "isfinite_v2"}},
      {"isinf", "(Tensor x) -> out", {.type = "isinf_v2"}},
      {"isnan", "(Tensor x) -> out", {.type = "isnan_v2"}},
      {"leaky_relu",
       "(Tensor x, double negative_slope) -> out",
       {.renames = {{"negative_slope", "alpha"}}}},
      {"mish", "(Tensor x, float lambda) -> out", {.renames = {{"lambda", "threshold"}}}},
      {"pow",
       "(Tensor x, const Scalar y) -> out",
       {.renames = {{"y", "factor"}}},
       {Precision::Full, "pow __pow__ __rpow__"}},
      {"prelu", "(Tensor x, Tensor alpha, str data_format, str mode) -> out"},
      {"rint", "(Tensor x) -> out", {.type = "round", .fixed = {{"ties_to_even", Scalar(true)}}}},
      {"scale",
       "(Tensor x, Scalar scale, const Scalar bias, bool bias_after_scale) -> out",
       {.computed = {{"scale", "ScaleTensor"}}}},
      {"softshrink", "(Tensor x, float threshold) -> out", {.renames = {{"threshold", "lambda"}}}},
      {"swiglu", "(Tensor x, Tensor? y) -> out"},

      {"bitwise_and bitwise_or bitwise_xor equal equal_all greater_equal greater_than "
       "less_equal less_than logical_and logical_or logical_xor not_equal",
       "(Tensor x, Tensor y) -> out"},
      {"add",
       "(Tensor x, Tensor y) -> out",
       {.type = "elementwise_add"},
       {Precision::Widest, "add __add__ __radd__"}},
      {"subtract",
       "(Tensor x, Tensor y) -> out",
       {.type = "elementwise_sub"},
       {Precision::Widest, "subtract __sub__ __rsub__"}},
      {"multiply",
       "(Tensor x, Tensor y) -> out",
       {.type = "elementwise_mul"},
       {Precision::Widest, "multiply __mul__ __rmul__"}},
      {"divide",
       "(Tensor x, Tensor y) -> out",
       {.type = "elementwise_div",
        .fixed = {{"out_dtype", DType::Float32}},
        .result_dtype = "out_dtype"},
       {Precision::Widest, "divide __truediv__ __rtruediv__"}},
      {"elementwise_pow",
       "(Tensor x, Tensor y) -> out",
       {},
       {Precision::Widest, "pow __pow__ __rpow__"}},
      {"floor_divide", "(Tensor x, Tensor y) -> out", {.type = "elementwise_floordiv"}},
      {"trunc_divide",
       "(Tensor x, Tensor y) -> out",
       {.body = [](Op op) { return trunc_divide(op.dense("X"), op.dense("Y")); }}},
      {"remainder", "(Tensor x, Tensor y) -> out", {.type = "elementwise_mod"}},
      {"maximum", "(Tensor x, Tensor y) -> out", {.type = "elementwise_max"}},
      {"minimum", "(Tensor x, Tensor y) -> out", {.type = "elementwise_min"}},
      {"fmax", "(Tensor x, Tensor y) -> out", {.type = "elementwise_fmax"}},
      {"fmin", "(Tensor x, Tensor y) -> out", {.type = "elementwise_fmin"}},
      {"heaviside", "(Tensor x, Tensor y) -> out", {.type = "elementwise_heaviside"}},
      {"copysign", "(Tensor x, Tensor y) -> out", {.body = special_of<Special::CopySign>}},
      {"gammaincc", "(Tensor x, Tensor y) -> out", {.body = special_of<Special::GammaIncC>}},
      {"nextafter", "(Tensor x, Tensor y) -> out", {.body = special_of<Special::NextAfter>}},
      {"add_n", "(Tensor[] inputs) -> out", {.type = "sum"}},
      {"allclose isclose",
       "(Tensor x, Tensor y, Scalar rtol, Scalar atol, bool equal_nan) -> out",
       {.renames = {{"y", "Other"}}, .computed = {{"rtol", "Rtol"}, {"atol", "Atol"}}}},
      {"atan2", "(Tensor x, Tensor y) -> out", {.renames = {{"y", "X2"}}}},
      {"bitwise_left_shift bitwise_right_shift", "(Tensor x, Tensor y, bool is_arithmetic) -> out"},
      {"lerp", "(Tensor x, Tensor y, Tensor weight) -> out"},
      {"masked_fill", "(Tensor x, Tensor mask, Tensor value) -> out"},
      {"where", "(Tensor condition, Tensor x, Tensor y) -> out"},
  };
}

}  // namespace umiak::schema
