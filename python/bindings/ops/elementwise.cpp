#include "umiak/ops/elementwise/elementwise.h"

#include "bindings/machinery/api.h"
#include "bindings/machinery/results.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/in_place.h"
#include "umiak/ops/indexing/index.h"
#include "umiak/ops/indexing/nonzero.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/copy.h"

namespace umiak::python {
namespace {

template <class Op>
struct Entry {
  const char* name;
  Op op;
  /// Completes "Returns ...".
  const char* result;
};

constexpr auto kUnaryFunctions = [] {
  using enum UnaryOp;
  return std::to_array<Entry<UnaryOp>>({
      {"neg", Neg, "each element with its sign reversed"},
      {"abs", Abs, "the magnitude of each element"},
      {"sign", Sign, "each element over its magnitude, and 0 for 0"},
      {"square", Square, "the square of each element"},
      {"sqrt", Sqrt, "the square root of each element"},
      {"rsqrt", Rsqrt, "1 over the square root of each element"},
      {"reciprocal", Reciprocal, "1 over each element"},
      {"exp", Exp, "e to the power of each element"},
      {"expm1", Expm1, "`exp(x) - 1`, accurate near 0"},
      {"log", Log, "the natural logarithm of each element"},
      {"log2", Log2, "the base-2 logarithm of each element"},
      {"log10", Log10, "the base-10 logarithm of each element"},
      {"log1p", Log1p, "`log(1 + x)`, accurate near 0"},
      {"sin", Sin, "the sine of each element"},
      {"cos", Cos, "the cosine of each element"},
      {"tan", Tan, "the tangent of each element"},
      {"asin", Asin, "the inverse sine of each element"},
      {"acos", Acos, "the inverse cosine of each element"},
      {"atan", Atan, "the inverse tangent of each element"},
      {"sinh", Sinh, "the hyperbolic sine of each element"},
      {"cosh", Cosh, "the hyperbolic cosine of each element"},
      {"tanh", Tanh, "the hyperbolic tangent of each element"},
      {"asinh", Asinh, "the inverse hyperbolic sine of each element"},
      {"acosh", Acosh, "the inverse hyperbolic cosine of each element"},
      {"atanh", Atanh, "the inverse hyperbolic tangent of each element"},
      {"erf", Erf, "the error function of each element"},
      {"erfinv", Erfinv, "the number whose error function is each element"},
      {"lgamma", Lgamma, "the logarithm of the gamma function's magnitude"},
      {"gammaln", Lgamma, "the logarithm of the gamma function's magnitude"},
      {"digamma", Digamma, "the derivative of `lgamma`"},
      {"sigmoid", Sigmoid, "`1 / (1 + exp(-x))`"},
      {"log_sigmoid", LogSigmoid, "`log(sigmoid(x))`, finite for every finite element"},
      {"relu", Relu, "each element, or 0 where it is negative"},
      {"floor", Floor, "each element rounded down"},
      {"ceil", Ceil, "each element rounded up"},
      {"trunc", Trunc, "each element rounded towards 0"},
      {"conj", Conj, "the complex conjugate of each element"},
      {"angle", Angle, "the phase of each element, in radians"},
      {"isnan", IsNan, "whether each element is NaN"},
      {"isinf", IsInf, "whether each element is infinite"},
      {"isfinite", IsFinite, "whether each element is neither infinite nor NaN"},
      {"logical_not", LogicalNot, "whether each element is zero"},
      {"bitwise_not", BitwiseNot, "each element with its bits inverted"},
  });
}();

constexpr auto kBinaryFunctions = [] {
  using enum BinaryOp;
  return std::to_array<Entry<BinaryOp>>({
      {"multiply", Multiply, "`x * y`"},
      {"floor_divide", FloorDivide, "`x / y` rounded down"},
      {"remainder", Remainder, "`x % y`, which has the sign of `y`"},
      {"mod", Remainder, "`x % y`, which has the sign of `y`"},
      {"floor_mod", Remainder, "`x % y`, which has the sign of `y`"},
      {"pow", Pow, "`x` to the power of `y`"},
      {"maximum", Maximum, "the larger of each pair, or NaN if either is"},
      {"minimum", Minimum, "the smaller of each pair, or NaN if either is"},
      {"fmax", Fmax, "the larger of each pair, passing over a NaN"},
      {"fmin", Fmin, "the smaller of each pair, passing over a NaN"},
      {"atan2", Atan2, "the angle whose sine and cosine are in the ratio of `x` to `y`"},
      {"equal", Equal, "`x == y`"},
      {"not_equal", NotEqual, "`x != y`"},
      {"less_than", Less, "`x < y`"},
      {"less_equal", LessEqual, "`x <= y`"},
      {"greater_than", Greater, "`x > y`"},
      {"greater_equal", GreaterEqual, "`x >= y`"},
      {"logical_and", LogicalAnd, "whether neither of each pair is zero"},
      {"logical_or", LogicalOr, "whether either of each pair is not zero"},
      {"logical_xor", LogicalXor, "whether just one of each pair is zero"},
      {"bitwise_and", BitwiseAnd, "`x & y`"},
      {"bitwise_or", BitwiseOr, "`x | y`"},
      {"bitwise_xor", BitwiseXor, "`x ^ y`"},
  });
}();

std::string in_place_doc(const std::string& name) {
  return "Writes the result of `" + name + "` over `x`, and returns `x`.";
}

/// Which targets take another dtype from an op in place. As in Paddle, that of a test becomes a
/// tensor of truths, and one of integers that is divided becomes floating.
enum class Retypes : uint8_t { None, Integers, All };

Retypes retypes_of(BinaryOp op) {
  return op >= BinaryOp::Equal && op <= BinaryOp::LogicalXor ? Retypes::All : Retypes::None;
}

Tensor overwrite(const std::string& op, Retypes retypes, const Tensor& x, const Operand& y,
                 FunctionRef<Tensor(const Tensor&, const Operand&)> function) {
  if (retypes == Retypes::None || (retypes == Retypes::Integers && is_inexact(x.dtype())))
    return update_in_place(op, x, y, function);
  const Tensor result = function(x, y);
  Check{op}.value(agree(result.shape(), x.shape()), "a result of shape ", result.shape(),
                  " does not fit a tensor of shape ", x.shape());
  const bool keeps_kind = kind_of(result.dtype()) == kind_of(x.dtype());
  return store(op, x, keeps_kind ? cast(result, x.dtype()) : result);
}

int homes_of(UnaryOp op) {
  if (op == UnaryOp::Relu || op == UnaryOp::LogSigmoid) return kFunctional;
  return kOps | kTensor | (op == UnaryOp::Sigmoid || op == UnaryOp::Tanh ? kFunctional : 0);
}

void define_unary(Api& api, const Entry<UnaryOp>& entry) {
  const std::string name = entry.name;
  const UnaryOp op = entry.op;
  api.add(homes_of(op), name + "(x, name=None)", "Returns " + std::string(entry.result) + ".",
          [op](const Tensor& x) {
            const Tensor result = unary(op, x);
            return result.is(x) ? clone(x) : result;
          });
  // The tests, and the parts of complex numbers, have a dtype of their own.
  if ((op >= UnaryOp::Conj && op <= UnaryOp::IsFinite) || op == UnaryOp::LogSigmoid) return;
  api.add(homes_of(op), name + "_(x, name=None)", in_place_doc(name),
          [op, label = name + "_"](const Tensor& x) {
            const Retypes retypes = op == UnaryOp::LogicalNot ? Retypes::All : Retypes::None;
            return overwrite(label, retypes, x, 0, [op](const Tensor& before, const Operand&) {
              return unary(op, before);
            });
          });
}

/// Defines `name` and its in-place form. `more` lists the parameters after `x` and `y`, which are
/// the options and the call's label.
template <class... Options, class Body>
void define_binary(Api& api, const std::string& name, const std::string& more,
                   const std::string& result, Body body, Retypes retypes = Retypes::None) {
  const std::string parameters = "(x, y, " + more + ")";
  api.method(name + parameters, "Returns " + result + ".",
             [body](const Operand& x, const Operand& y, const Options&... options) {
               return body(x, y, options...);
             });
  api.method(name + "_" + parameters, in_place_doc(name),
             [body, retypes, label = name + "_"](const Tensor& x, const Operand& y,
                                                 const Options&... options) {
               return overwrite(label, retypes, x, y,
                                [&](const Tensor& before, const Operand& other) {
                                  return body(before, other, options...);
                                });
             });
}

Operand times(const Operand& y, const Scalar& alpha) {
  return alpha.real() == 1 && alpha.imag() == 0 ? y : y * alpha;
}

Tensor divide_rounding(const Operand& x, const Operand& y, const std::optional<std::string>& mode) {
  if (!mode) return x / y;
  Check{"divide"}.value(*mode == "floor" || *mode == "trunc",
                        "rounding_mode must be None, 'floor' or 'trunc'");
  return *mode == "floor" ? floor_divide(x, y) : trunc_divide(x, y);
}

using Limit = std::optional<Operand>;

std::variant<Tensor, Tuple> where_or_nonzero(const Tensor& condition, const Limit& x,
                                             const Limit& y) {
  Check{"where"}.value(x.has_value() == y.has_value(), "needs both x and y, or neither");
  if (x && y) return where(condition, *x, *y);
  return Tuple{nonzero_tuple(condition)};
}

Tensor scale_then(const Tensor& x, const Operand& factor, const Scalar& bias, bool bias_after_scale,
                  const std::optional<std::string>& act) {
  Tensor scaled = scale(x, factor, bias, bias_after_scale);
  if (!act) return scaled;
  const auto* entry = std::ranges::find(kUnaryFunctions, *act, &Entry<UnaryOp>::name);
  Check{"scale"}.value(entry != kUnaryFunctions.end(), "act must name a function such as 'relu'");
  return unary(entry->op, scaled);
}

void define_arithmetic(Api& api) {
  for (const auto& entry : kUnaryFunctions) define_unary(api, entry);
  for (const auto& entry : kBinaryFunctions) {
    define_binary(
        api, entry.name, "name=None", entry.result,
        [op = entry.op](const Operand& x, const Operand& y) { return binary(op, x, y); },
        retypes_of(entry.op));
  }
  define_binary<Scalar>(
      api, "add", "name=None, *, alpha=1", "`x + alpha * y`",
      [](const Operand& x, const Operand& y, const Scalar& alpha) { return x + times(y, alpha); });
  define_binary<Scalar>(
      api, "subtract", "name=None, *, alpha=1", "`x - alpha * y`",
      [](const Operand& x, const Operand& y, const Scalar& alpha) { return x - times(y, alpha); });
  define_binary<std::optional<std::string>>(api, "divide", "name=None, *, rounding_mode=None",
                                            "`x / y`, rounded if a mode is given", divide_rounding,
                                            Retypes::Integers);
  define_binary<bool>(api, "bitwise_left_shift", "is_arithmetic=True, *, name=None",
                      "`x << y`, which is the same whether it is arithmetic or not",
                      [](const Operand& x, const Operand& y, bool /*is_arithmetic*/) {
                        return binary(BinaryOp::ShiftLeft, x, y);
                      });
  define_binary<bool>(api, "bitwise_right_shift", "is_arithmetic=True, *, name=None",
                      "`x >> y`, which keeps the sign if it is arithmetic",
                      [](const Operand& x, const Operand& y, bool is_arithmetic) {
                        return is_arithmetic ? binary(BinaryOp::ShiftRight, x, y)
                                             : shift_in_zeros(x, y);
                      });
}

void define_in_place(Api& api) {
  api.member("clip_(x, min=None, max=None, name=None)", in_place_doc("clip"),
             [](const Tensor& x, const Limit& min, const Limit& max) {
               return update_in_place("clip_", x, 0, [&](const Tensor& before, const Operand&) {
                 return clip(before, min, max);
               });
             });
  api.member("scale_(x, scale=1.0, bias=0.0, bias_after_scale=True, act=None, name=None)",
             in_place_doc("scale"),
             [](const Tensor& x, const Operand& factor, const Scalar& bias, bool bias_after_scale,
                const std::optional<std::string>& act) {
               return update_in_place("scale_", x, factor, [&](const Tensor& a, const Operand& b) {
                 return scale_then(a, b, bias, bias_after_scale, act);
               });
             });
  api.member("lerp_(x, y, weight, name=None)", in_place_doc("lerp"),
             [](const Tensor& x, const Tensor& y, const Operand& weight) {
               return update_in_place("lerp_", x, weight, [&](const Tensor& a, const Operand& b) {
                 return lerp(a, y, b);
               });
             });
  api.member("round_(x, decimals=0, name=None)", in_place_doc("round"),
             [](const Tensor& x, int64_t decimals) {
               return update_in_place("round_", x, 0, [&](const Tensor& before, const Operand&) {
                 return round(before, decimals);
               });
             });
  api.member("fill_(x, value)", "Sets every element to `value`, and returns `x`.",
             [](const Tensor& x, const Scalar& value) { return (assign(x, value), x); });
  api.member("zero_(x)", "Sets every element to 0, and returns `x`.",
             [](const Tensor& x) { return (assign(x, 0), x); });
  api.member("copy_(x, other, blocking=True)",
             "Writes the values of `other` over `x`, and returns `x`. They bring their history "
             "only if `x` has one.",
             [](const Tensor& x, const Tensor& other, bool) {
               return copy_in_place(
                   x, x.shares_history() && !x.base().is_leaf() ? other : other.detach());
             });
}

const Family kElementwise([](Api& api) {
  define_arithmetic(api);
  define_in_place(api);
  api.function("complex(real, imag, name=None)", "Returns the complex numbers with these parts.",
               [](const Tensor& x, const Tensor& y) { return binary(BinaryOp::Complex, x, y); });
  api.method("heaviside(x, y, name=None)",
             "Returns 0 where `x` is negative, 1 where it is positive and `y` where it is 0.",
             heaviside);
  api.method("polygamma(x, n, name=None)", "Returns the derivative of `digamma` of order `n`.",
             polygamma);
  api.method(
      "polygamma_(x, n, name=None)", in_place_doc("polygamma"), [](const Tensor& x, int64_t order) {
        return update_in_place("polygamma_", x, 0, [&](const Tensor& before, const Operand&) {
          return polygamma(before, order);
        });
      });
  api.method("frac(x, name=None)", "Returns each element less its integer part.", frac);
  api.method("round(x, decimals=0, name=None)",
             "Returns each element rounded to `decimals` places, ties to even.",
             [](const Tensor& x, int64_t decimals) { return round(x, decimals); });
  api.method("where(condition, x=None, y=None, name=None)",
             "Returns `x` where the condition holds and `y` elsewhere; without them, its true "
             "positions on each axis.",
             where_or_nonzero);
  api.method("clip(x, min=None, max=None, name=None)", "Returns `x` held between the bounds.",
             clip);
  api.method("scale(x, scale=1.0, bias=0.0, bias_after_scale=True, act=None, name=None)",
             "Returns `x * scale + bias` or `(x + bias) * scale`, passed through `act`.",
             scale_then);
  api.method(
      "lerp(x, y, weight, name=None)", "Returns `x + weight * (y - x)`.",
      [](const Tensor& x, const Tensor& y, const Operand& weight) { return lerp(x, y, weight); });
  api.function("add_n(inputs, name=None)", "Returns the sum of tensors of one shape.",
               [](const Tensors& inputs) { return add_n(inputs); });
  api.method("isclose(x, y, rtol=1e-05, atol=1e-08, equal_nan=False, name=None)",
             "Returns whether `|x - y| <= atol + rtol * |y|`, for each pair.", isclose);
});

}  // namespace
}  // namespace umiak::python
