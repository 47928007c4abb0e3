#include <utility>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/promotion.h"

namespace umiak {
namespace {

/// How an op's dtypes follow from the one in which its operands meet.
enum class Typing : uint8_t {
  Same,
  Inexact,     // Integers become float32.
  Parts,       // Reads floats, gives complex numbers.
  Comparison,  // Gives bool.
  Truth,       // Reads and gives bool.
};

/// The operands of a recorded call, in the dtype of its arithmetic.
struct Sides {
  const Saved& saved;
  DType dtype;
  const Scalar* number = nullptr;
  size_t number_side = 0;

  Operand side(size_t which) const {
    if (number == nullptr) return cast(saved.input(which), dtype);
    return which == number_side ? Operand(*number) : cast(saved.input(0), dtype);
  }
  Operand x() const { return side(0); }
  Operand y() const { return side(1); }
};

/// The gradient of one operand, and which of the two it reads.
struct Rule {
  Keep reads;
  Tensor (*gradient)(const Tensor& grad, const Sides& sides) = nullptr;
};

struct Definition {
  BinaryOp op;
  std::string_view name;
  Kinds kinds;
  Typing typing;
  std::array<Rule, 2> rules{};

  /// The op's name says it all.
  void list_fields(Attributes& /*listed*/) const {}
};

Operand conjugate(const Operand& x) {
  if (x.is_tensor()) return conj(x.tensor());
  const Scalar& number = x.scalar();
  return is_complex(number.dtype()) ? Scalar::complex(number.real(), -number.imag()) : number;
}

/// The exponent is 1 in place of 0, which keeps 0 * 0^-1 out of the slope of x^0.
Tensor base_gradient(const Tensor& grad, const Sides& sides) {
  const Operand y = sides.y();
  if (!y.is_tensor() && !is_complex(y.scalar().dtype())) {
    const double power = y.scalar().real();
    return power == 0 ? zeros_like(grad) : grad * conj(pow(sides.x(), power - 1) * power);
  }
  const Tensor power = y.is_tensor() ? y.tensor() : full_like(grad, y.scalar());
  const Tensor flat = logical_and(equal(power, 0), equal(sides.x(), 0));
  return grad * conj(pow(sides.x(), where(flat, 1, power) - 1) * power);
}

/// A base of zero counts as 1, whose powers are as flat in the exponent.
Tensor exponent_gradient(const Tensor& grad, const Sides& sides) {
  const Operand x = sides.x();
  const Tensor given = x.is_tensor() ? x.tensor() : full_like(grad, x.scalar());
  const Tensor base = where(equal(given, 0), 1, given);
  return grad * conj(pow(base, sides.y()) * log(base));
}

/// For the operand that loses where `x kLoses y`. A tie is shared.
template <BinaryOp kLoses>
Tensor extreme_gradient(const Tensor& grad, const Sides& sides) {
  const Operand x = sides.x();
  const Operand y = sides.y();
  return where(equal(x, y), grad * 0.5, where(binary(kLoses, x, y), 0, grad));
}

/// `x` is chosen where `x kWins y`, ties included, and where `y` is NaN.
template <BinaryOp kWins, bool kForX>
Tensor number_extreme_gradient(const Tensor& grad, const Sides& sides) {
  const Operand y = sides.y();
  const Tensor chose_x = logical_or(binary(kWins, sides.x(), y), not_equal(y, y));
  return kForX ? where(chose_x, grad, 0) : where(chose_x, 0, grad);
}

Tensor over_squared_radius(const Tensor& grad, const Sides& sides) {
  const Operand x = sides.x();
  const Operand y = sides.y();
  return grad / (x * x + y * y);
}

constexpr Kinds kAll;
constexpr Kinds kNumbers{Kind::Integer, Kind::Complex};
constexpr Kinds kOrdered{Kind::Bool, Kind::Floating};
constexpr Kinds kReals{Kind::Integer, Kind::Floating};
constexpr Kinds kBits{Kind::Bool, Kind::Integer};
constexpr Kinds kIntegers{Kind::Integer, Kind::Integer};
constexpr Keep kNeither;
constexpr Keep kX = Keep::input(0);
constexpr Keep kY = Keep::input(1);
constexpr Keep kBoth = kX | kY;

using enum BinaryOp;
using enum Typing;
using Grad = const Tensor&;
using At = const Sides&;

constexpr Rule kPass{kNeither, [](Grad g, At) { return g; }};
constexpr Rule kFlat{kNeither, [](Grad g, At) { return zeros_like(g); }};

// clang-format off
constexpr std::array<Definition, static_cast<size_t>(Count)> kDefinitions{{
    {Add, "add", kAll, Same, {kPass, kPass}},
    {Subtract, "subtract", kNumbers, Same, {kPass, {kNeither, [](Grad g, At) { return -g; }}}},
    {Multiply, "multiply", kAll, Same,
     {{{kY, [](Grad g, At at) { return g * conjugate(at.y()); }},
       {kX, [](Grad g, At at) { return g * conjugate(at.x()); }}}}},
    {Divide, "divide", kAll, Inexact,
     {{{kY, [](Grad g, At at) { return g / conjugate(at.y()); }},
       {kBoth, [](Grad g, At at) { return -g * conj(at.x() / at.y() / at.y()); }}}}},
    {FloorDivide, "floor_divide", kReals, Same, {kFlat, kFlat}},
    {Remainder, "remainder", kReals, Same,
     {kPass, {kBoth, [](Grad g, At at) { return -g * floor_divide(at.x(), at.y()); }}}},
    {Polygamma, "polygamma", kOrdered, Inexact,
     {{{kBoth, [](Grad g, At at) { return g * binary(Polygamma, at.x(), at.number->real() + 1); }},
       kFlat}}},
    {Pow, "pow", kNumbers, Same, {{{kBoth, base_gradient}, {kBoth, exponent_gradient}}}},
    {Maximum, "maximum", kOrdered, Same,
     {{{kBoth, extreme_gradient<Less>}, {kBoth, extreme_gradient<Greater>}}}},
    {Minimum, "minimum", kOrdered, Same,
     {{{kBoth, extreme_gradient<Greater>}, {kBoth, extreme_gradient<Less>}}}},
    {Fmax, "fmax", kOrdered, Same,
     {{{kBoth, number_extreme_gradient<GreaterEqual, true>},
       {kBoth, number_extreme_gradient<GreaterEqual, false>}}}},
    {Fmin, "fmin", kOrdered, Same,
     {{{kBoth, number_extreme_gradient<LessEqual, true>},
       {kBoth, number_extreme_gradient<LessEqual, false>}}}},
    {Heaviside, "heaviside", kReals, Same,
     {kFlat, {kX, [](Grad g, At at) { return where(equal(at.x(), 0), g, 0); }}}},
    {ReluGrad, "relu_grad", kReals, Same},  // Only where nothing is recorded.
    {Atan2, "atan2", kOrdered, Inexact,
     {{{kBoth, [](Grad g, At at) { return over_squared_radius(g * at.y(), at); }},
       {kBoth, [](Grad g, At at) { return over_squared_radius(-g * at.x(), at); }}}}},
    {Complex, "complex", kOrdered, Parts,
     {{{kNeither, [](Grad g, At) { return real(g); }},
       {kNeither, [](Grad g, At) { return imag(g); }}}}},
    {Equal, "equal", kAll, Comparison},
    {NotEqual, "not_equal", kAll, Comparison},
    {Less, "less_than", kOrdered, Comparison},
    {LessEqual, "less_equal", kOrdered, Comparison},
    {Greater, "greater_than", kOrdered, Comparison},
    {GreaterEqual, "greater_equal", kOrdered, Comparison},
    {LogicalAnd, "logical_and", kAll, Truth},
    {LogicalOr, "logical_or", kAll, Truth},
    {LogicalXor, "logical_xor", kAll, Truth},
    {BitwiseAnd, "bitwise_and", kBits, Same},
    {BitwiseOr, "bitwise_or", kBits, Same},
    {BitwiseXor, "bitwise_xor", kBits, Same},
    {ShiftLeft, "bitwise_left_shift", kIntegers, Same},
    {ShiftRight, "bitwise_right_shift", kIntegers, Same},
}};
// clang-format on

constexpr const Definition& definition_of(BinaryOp op) {
  return kDefinitions[static_cast<size_t>(op)];
}

static_assert(std::ranges::all_of(kDefinitions, [](const Definition& definition) {
  return &definition_of(definition.op) == &definition;
}));

struct Arithmetic {
  static constexpr bool keeps_lod = true;
  static constexpr bool follows_layout = true;
  const Definition& definition;
  DType dtype;
  DType result;
  std::string_view name = definition.name;
  UMIAK_FIELDS(definition, dtype, result, name)

  Fusion as_map() const {
    return {.form = Fusion::Form::Map, .is_costly = is_costly(definition.op)};
  }
};

struct Binary : Arithmetic {
  Spec infer(const Tensor& x, const Tensor& y) const {
    return {broadcast_shapes(Check{name}, x.shape(), y.shape()), result};
  }

  Fusion fusion_for(const Tensor& /*x*/, const Tensor& /*y*/) const { return as_map(); }

  void run(const Backend& on, const Array& x, const Array& y, const Array& out) const {
    on.binary(definition.op, dtype, x, y, out);
  }

  Keep keep_for(const Saved& saved) const {
    return definition.rules[0].reads.when(saved.wants(0)) |
           definition.rules[1].reads.when(saved.wants(1));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    Grads grads(2);
    for (size_t side = 0; side < 2; ++side) {
      if (saved.wants(side)) grads[side] = definition.rules[side].gradient(grad, {saved, dtype});
    }
    return grads;
  }
};

/// A binary op whose other operand is a constant.
struct BinaryWithNumber : Arithmetic {
  Scalar number;
  size_t number_side;
  UMIAK_FIELDS_AFTER(Arithmetic, number, number_side)

  const Rule& rule() const { return definition.rules[1 - number_side]; }
  Spec infer(const Tensor& x) const { return {x.shape(), result}; }
  Fusion fusion_for(const Tensor& /*x*/) const { return as_map(); }

  void run(const Backend& on, const Array& x, const Array& out) const {
    if (number_side == 0) return on.binary(definition.op, dtype, number, x, out);
    on.binary(definition.op, dtype, x, number, out);
  }

  Keep keep_for(const Saved& /*saved*/) const {
    return kX.when(rule().reads.has_input(1 - number_side));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {rule().gradient(grad, {saved, dtype, &number, number_side})};
  }
};

Arithmetic arithmetic_of(const Definition& definition, DType common) {
  definition.kinds.require(Check{definition.name}, common);
  if (definition.typing == Same) return {definition, common, common};
  if (definition.typing == Comparison) return {definition, common, DType::Bool};
  if (definition.typing == Truth) return {definition, DType::Bool, DType::Bool};
  // Alone among its kind, Paddle's atan2 turns integers into float64.
  if (definition.op == Atan2 && !is_inexact(common)) common = DType::Float64;
  const DType dtype = inexact_dtype(common);
  return {definition, dtype, definition.typing == Parts ? complex_dtype(dtype) : dtype};
}

Tensor with_number(Arithmetic arithmetic, const Tensor& x, Scalar number, size_t number_side) {
  if (is_integer(arithmetic.dtype) && !std::in_range<int32_t>(number.integer())) {
    arithmetic.dtype = DType::Int64;
  }
  // A tensor that was made from a number equals that number.
  if (arithmetic.definition.typing == Comparison && is_inexact(arithmetic.dtype)) {
    alignas(16) std::array<std::byte, 16> element;
    number.store(element.data(), arithmetic.dtype);
    number = Scalar::load(element.data(), arithmetic.dtype);
  }
  return call(BinaryWithNumber{arithmetic, number, number_side}, x);
}

}  // namespace

std::string_view name_of(BinaryOp op) { return definition_of(op).name; }

Tensor binary(BinaryOp op, const Operand& x, const Operand& y) {
  const DType common = result_type(x, y);
  Arithmetic arithmetic = arithmetic_of(definition_of(op), common);
  if (x.is_tensor() && y.is_tensor()) {
    // An int64 of rank 0 leaves the result narrow, but must not be cut short before it is used.
    if (is_integer(arithmetic.dtype)) {
      arithmetic.dtype = promote_types(x.tensor().dtype(), y.tensor().dtype());
    }
    return call(Binary{arithmetic}, x.tensor(), y.tensor());
  }
  if (y.is_tensor()) return with_number(arithmetic, y.tensor(), x.scalar(), 0);
  if (!x.is_tensor()) return with_number(arithmetic, full({{}, common}, x.scalar()), y.scalar(), 1);
  if (op == Pow && x.tensor().dtype() == common && y.scalar().imag() == 0) {
    if (y.scalar().real() == 2) return square(x.tensor());
    if (y.scalar().real() == 0.5) return sqrt(x.tensor());
  }
  return with_number(arithmetic, x.tensor(), y.scalar(), 1);
}

Tensor polygamma(const Tensor& x, int64_t order) {
  Check{"polygamma"}.value(order >= 0, "needs an order of 0 or more, got ", order);
  return order == 0 ? digamma(x) : binary(Polygamma, x, static_cast<double>(order));
}

void accumulate(const Tensor& total, const Tensor& x) {
  const Array term = to_place(x.array(), total.place());
  backend_for(total.place()).binary(Add, total.dtype(), total.array(), term, total.array());
}

void accumulate_part(const Array& part, const Tensor& x) {
  const Backend& on = backend_for(part.place());
  const Array sum = part.is_contiguous() ? part : Array(part.spec(), part.place());
  on.binary(Add, part.dtype(), part, x.array(), sum);
  if (!part.is_contiguous()) on.copy(sum, part);
}

}  // namespace umiak
