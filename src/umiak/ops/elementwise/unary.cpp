#include <numbers>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/promotion.h"
#include "umiak/ops/shape/copy.h"

namespace umiak {
namespace {

/// How an op's dtypes follow from its input's.
enum class Typing : uint8_t {
  Same,
  Inexact,    // Integers become float32.
  Magnitude,  // Complex numbers become real.
  Part,       // Both of those.
  Test,       // Reads floats, gives bool.
  Truth,      // Reads and gives bool.
};

struct Definition {
  UnaryOp op;
  std::string_view name;
  Kinds kinds;
  Typing typing;
  Keep reads;
  /// Given the conjugate of what it reads: the input `x` or the output `y`.
  Tensor (*gradient)(const Tensor& grad, const Tensor& read) = nullptr;

  /// The op's name says it all.
  void list_fields(Attributes& /*listed*/) const {}
};

constexpr Kinds kAll;
constexpr Kinds kNumbers{Kind::Integer, Kind::Complex};
constexpr Kinds kReals{Kind::Bool, Kind::Floating};
constexpr Kinds kBits{Kind::Bool, Kind::Integer};
constexpr Keep kNothing;
constexpr Keep kInput = Keep::input(0);
constexpr Keep kOutput = Keep::outputs();

Tensor flat_gradient(const Tensor& grad, const Tensor& /*read*/) { return zeros_like(grad); }

Tensor relu_gradient(const Tensor& grad, const Tensor& y) {
  if (grad_enabled() || mode().recorder != nullptr) return where(greater_than(y, 0), grad, 0);
  return binary(BinaryOp::ReluGrad, grad, y);
}

/// Only the part of a change that turns a complex number moves its sign.
Tensor sign_gradient(const Tensor& grad, const Tensor& x) {
  if (!is_complex(x.dtype())) return zeros_like(grad);
  const Tensor direction = sign(x);
  return where(equal(x, 0), 0, (grad - conj(direction) * real(direction * grad)) / abs(x));
}

Tensor angle_gradient(const Tensor& grad, const Tensor& x) {
  if (!is_complex(x.dtype())) return zeros_like(grad);
  return where(equal(x, 0), 0, grad * Scalar::complex(0, 1) / x);
}

using enum UnaryOp;
using enum Typing;
using In = const Tensor&;
using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;

// clang-format off
constexpr std::array<Definition, static_cast<size_t>(Count)> kDefinitions{{
    {Neg, "neg", kNumbers, Same, kNothing, [](In g, In) { return -g; }},
    {Abs, "abs", kAll, Magnitude, kInput, [](In g, In x) { return g * sign(conj(x)); }},
    {Sign, "sign", kAll, Same, kInput, sign_gradient},
    {Square, "square", kAll, Same, kInput, [](In g, In x) { return g * (x * 2); }},
    {Sqrt, "sqrt", kAll, Inexact, kOutput, [](In g, In y) { return g / (y * 2); }},
    {Rsqrt, "rsqrt", kAll, Inexact, kOutput, [](In g, In y) { return g * y * square(y) * -0.5; }},
    {Reciprocal, "reciprocal", kAll, Inexact, kOutput, [](In g, In y) { return -g * square(y); }},
    {Exp, "exp", kAll, Inexact, kOutput, [](In g, In y) { return g * y; }},
    {Expm1, "expm1", kAll, Inexact, kInput, [](In g, In x) { return g * exp(x); }},
    {Log, "log", kAll, Inexact, kInput, [](In g, In x) { return g / x; }},
    {Log2, "log2", kAll, Inexact, kInput, [](In g, In x) { return g / (x * ln2); }},
    {Log10, "log10", kAll, Inexact, kInput, [](In g, In x) { return g / (x * ln10); }},
    {Log1p, "log1p", kAll, Inexact, kInput, [](In g, In x) { return g / (x + 1); }},
    {Sin, "sin", kAll, Inexact, kInput, [](In g, In x) { return g * cos(x); }},
    {Cos, "cos", kAll, Inexact, kInput, [](In g, In x) { return -g * sin(x); }},
    {Tan, "tan", kAll, Inexact, kOutput, [](In g, In y) { return g * (1 + square(y)); }},
    {Asin, "asin", kAll, Inexact, kInput, [](In g, In x) { return g * rsqrt(1 - square(x)); }},
    {Acos, "acos", kAll, Inexact, kInput, [](In g, In x) { return -g * rsqrt(1 - square(x)); }},
    {Atan, "atan", kAll, Inexact, kInput, [](In g, In x) { return g / (1 + square(x)); }},
    {Sinh, "sinh", kAll, Inexact, kInput, [](In g, In x) { return g * cosh(x); }},
    {Cosh, "cosh", kAll, Inexact, kInput, [](In g, In x) { return g * sinh(x); }},
    {Tanh, "tanh", kAll, Inexact, kOutput, [](In g, In y) { return g * (1 - square(y)); }},
    {Asinh, "asinh", kAll, Inexact, kInput, [](In g, In x) { return g * rsqrt(1 + square(x)); }},
    {Acosh, "acosh", kAll, Inexact, kInput,
     [](In g, In x) { return g * rsqrt(x - 1) * rsqrt(x + 1); }},
    {Atanh, "atanh", kAll, Inexact, kInput, [](In g, In x) { return g / (1 - square(x)); }},
    {Erf, "erf", kReals, Inexact, kInput,
     [](In g, In x) { return g * exp(-square(x)) * (2 * inv_sqrtpi); }},
    {Erfinv, "erfinv", kReals, Inexact, kOutput,
     [](In g, In y) { return g * exp(square(y)) / (2 * inv_sqrtpi); }},
    {Lgamma, "lgamma", kReals, Inexact, kInput, [](In g, In x) { return g * digamma(x); }},
    {Digamma, "digamma", kReals, Inexact, kInput, [](In g, In x) { return g * polygamma(x, 1); }},
    {Sigmoid, "sigmoid", kAll, Inexact, kOutput, [](In g, In y) { return g * y * (1 - y); }},
    {LogSigmoid, "logsigmoid", kReals, Inexact, kInput, [](In g, In x) { return g * sigmoid(-x); }},
    {Relu, "relu", kReals, Same, kOutput, relu_gradient},
    {Floor, "floor", kReals, Same, kNothing, flat_gradient},
    {Ceil, "ceil", kReals, Same, kNothing, flat_gradient},
    {Round, "round", kReals, Same, kNothing, flat_gradient},
    {Trunc, "trunc", kReals, Same, kNothing, flat_gradient},
    {Conj, "conj", kAll, Same, kNothing, [](In g, In) { return conj(g); }},
    {Imag, "imag", kAll, Part, kNothing, [](In g, In) { return g * Scalar::complex(0, 1); }},
    {Angle, "angle", kAll, Part, kInput, angle_gradient},
    {IsNan, "isnan", kAll, Test},
    {IsInf, "isinf", kAll, Test},
    {IsFinite, "isfinite", kAll, Test},
    {LogicalNot, "logical_not", kAll, Truth},
    {BitwiseNot, "bitwise_not", kBits, Same},
}};
// clang-format on

constexpr const Definition& definition_of(UnaryOp op) {
  return kDefinitions[static_cast<size_t>(op)];
}

static_assert(std::ranges::all_of(kDefinitions, [](const Definition& definition) {
  return &definition_of(definition.op) == &definition;
}));

struct Unary {
  static constexpr bool keeps_lod = true;
  static constexpr bool follows_layout = true;
  const Definition& definition;
  std::string_view name = definition.name;
  UMIAK_FIELDS(definition, name)

  DType working_dtype(DType input) const {
    if (definition.typing == Same || definition.typing == Magnitude) return input;
    return definition.typing == Truth ? DType::Bool : inexact_dtype(input);
  }

  Spec infer(const Tensor& x) const {
    definition.kinds.require(Check{name}, x.dtype());
    const DType dtype = definition.typing == Test ? DType::Bool : working_dtype(x.dtype());
    const bool to_real = definition.typing == Magnitude || definition.typing == Part;
    return {x.shape(), to_real ? real_dtype(dtype) : dtype};
  }

  Fusion fusion_for(const Tensor& /*x*/) const {
    return {.form = Fusion::Form::Map, .is_costly = is_costly(definition.op)};
  }

  void run(const Backend& on, const Array& x, const Array& out) const {
    on.unary(definition.op, working_dtype(x.dtype()), x, out);
  }

  Keep keep_for(const Saved& /*saved*/) const { return definition.reads; }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    Tensor read;
    if (definition.reads.has_outputs()) read = conj(saved.output());
    if (definition.reads.has_input(0)) read = conj(saved.input(0));
    return {definition.gradient(grad, read)};
  }
};

}  // namespace

std::string_view name_of(UnaryOp op) { return definition_of(op).name; }

Tensor unary(UnaryOp op, const Tensor& x) {
  if (op == Conj && !is_complex(x.dtype())) return x;
  if (op >= Floor && op <= Trunc && !is_inexact(x.dtype())) return clone(x);
  if (op == BitwiseNot && x.dtype() == DType::Bool) op = LogicalNot;
  return call(Unary{definition_of(op)}, x);
}

}  // namespace umiak
