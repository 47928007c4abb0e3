#include "bindings/machinery/api.h"
#include "bindings/machinery/autocast.h"
#include "bindings/machinery/errors.h"
#include "bindings/machinery/observed.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/linalg/matmul.h"

namespace umiak::python {
namespace {

/// The other side of an operator, which is empty if Python should ask that object instead.
struct Other {
  std::optional<Operand> operand;
};

/// An operator's result, which is undefined for NotImplemented.
struct Answer {
  Tensor tensor;
};

}  // namespace

template <>
struct Convert<Other> {
  static std::string type() { return Convert<Operand>::type(); }
  static Other from(nb::handle value, const Argument& /*argument*/) { return {as_operand(value)}; }
};

template <>
struct Convert<Answer> {
  static std::string type() { return "Tensor"; }
  static nb::object to(Answer answer) {
    if (!answer.tensor.defined()) return nb::borrow(Py_NotImplemented);
    return to_python(std::move(answer.tensor));
  }
};

namespace {

struct Operator {
  const char* name;
  const char* symbol;
  BinaryOp op;
};

constexpr auto kArithmetic = std::to_array<Operator>({
    {"add", "+", BinaryOp::Add},
    {"sub", "-", BinaryOp::Subtract},
    {"mul", "*", BinaryOp::Multiply},
    {"truediv", "/", BinaryOp::Divide},
    {"floordiv", "//", BinaryOp::FloorDivide},
    {"mod", "%", BinaryOp::Remainder},
    {"pow", "**", BinaryOp::Pow},
    {"and", "&", BinaryOp::BitwiseAnd},
    {"or", "|", BinaryOp::BitwiseOr},
    {"xor", "^", BinaryOp::BitwiseXor},
    {"lshift", "<<", BinaryOp::ShiftLeft},
    {"rshift", ">>", BinaryOp::ShiftRight},
});

constexpr auto kComparisons = std::to_array<Operator>({
    {"eq", "==", BinaryOp::Equal},
    {"ne", "!=", BinaryOp::NotEqual},
    {"lt", "<", BinaryOp::Less},
    {"le", "<=", BinaryOp::LessEqual},
    {"gt", ">", BinaryOp::Greater},
    {"ge", ">=", BinaryOp::GreaterEqual},
});

void define_operator(Api& api, const Operator& it, bool reflected) {
  const std::string symbol = it.symbol;
  api.member(
      (reflected ? "__r" : "__") + std::string(it.name) + "__(self, other)",
      "Returns `" + (reflected ? "other " + symbol + " self`." : "self " + symbol + " other`."),
      [op = it.op, reflected](const Tensor& self, const Other& other) -> Answer {
        if (!other.operand) return {};
        return {reflected ? binary(op, *other.operand, self) : binary(op, self, *other.operand)};
      });
}

template <bool kReflected>
Answer matrix_product(const Tensor& self, const Other& other) {
  if (!other.operand || !other.operand->is_tensor()) return {};
  const Tensor& matrix = other.operand->tensor();
  return {kReflected ? matmul(matrix, self) : matmul(self, matrix)};
}

nb::object arithmetic(BinaryOp op, PyObject* left, PyObject* right) {
  static constexpr auto kMethods =
      std::to_array<std::string_view>({"__add__", "__sub__", "__mul__", "__truediv__"});
  const std::string_view method = kMethods[static_cast<size_t>(op)];
  return observed(method, [&] {
    const bool is_cast = autocast_was_used && is_autocasting();
    const nb::object casts = is_cast ? autocast(method, std::array{&left, &right}) : nb::object();
    // Text stands for a number, but `"0" * count` repeats it.
    if (op == BinaryOp::Multiply && PyUnicode_Check(left)) return to_python(Answer{});
    const std::optional<Operand> x = as_operand(left);
    const std::optional<Operand> y = as_operand(right);
    return to_python(x && y ? Answer{binary(op, *x, *y)} : Answer{});
  });
}

template <BinaryOp kOp>
PyObject* number_slot(PyObject* left, PyObject* right) {
  return guarded([&] {
    const bool is_plain = !autocast_was_used && observer.load(std::memory_order_relaxed) == nullptr;
    const Tensor* x = is_plain ? as_tensor(left) : nullptr;
    const Tensor* y = x != nullptr ? as_tensor(right) : nullptr;
    return y != nullptr ? Convert<Tensor>::to(binary(kOp, *x, *y)) : arithmetic(kOp, left, right);
  });
}

// As in Paddle there is no `__iadd__`: `x += y` binds the name to a new tensor.
const Family kOperators([](Api& api) {
  for (const Operator& it : kArithmetic) {
    define_operator(api, it, false);
    define_operator(api, it, true);
  }
  for (const Operator& it : kComparisons) define_operator(api, it, false);
  api.member("__matmul__(self, other)", "Returns `self @ other`.", matrix_product<false>);
  api.member("__rmatmul__(self, other)", "Returns `other @ self`.", matrix_product<true>);
  api.member("__neg__(self)", "Returns `-self`.", neg);
  api.member("__pos__(self)", "Returns `self`.", [](const Tensor& self) { return self; });
  api.member("__abs__(self)", "Returns `abs(self)`.", [](const Tensor& self) { return abs(self); });
  api.member("__invert__(self)", "Returns `~self`.", bitwise_not);

  // The commonest operators skip the look-up of their methods, which subclasses still use.
  PyNumberMethods& slots = *reinterpret_cast<PyTypeObject*>(api.tensor_class().ptr())->tp_as_number;
  slots.nb_add = number_slot<BinaryOp::Add>;
  slots.nb_subtract = number_slot<BinaryOp::Subtract>;
  slots.nb_multiply = number_slot<BinaryOp::Multiply>;
  slots.nb_true_divide = number_slot<BinaryOp::Divide>;
});

}  // namespace
}  // namespace umiak::python
