#include "umiak/kernels/cuda/alarm.h"
#include "umiak/kernels/cuda/map.h"
#include "umiak/kernels/cuda/special.h"
#include "umiak/kernels/element_functions.h"

namespace umiak::cuda {
namespace {

/// Ops of a few instructions. They have kernels apart from the others, which need more registers.
constexpr bool is_light(UnaryOp op) { return op < UnaryOp::Exp || op >= UnaryOp::Relu; }
constexpr bool is_light(BinaryOp op) {
  return op <= BinaryOp::Divide || (op >= BinaryOp::Maximum && op != BinaryOp::Atan2);
}

/// Any op of one weight. Every thread makes the same choice, once for a whole pack.
template <class Op, bool kLight>
struct Evaluate {
  Op op;

  template <class T, size_t N>
  UMIAK_DEVICE Pack<T> operator()(const Packs<T, N>& packs, int /*count*/) const {
    Pack<T> results{};
    choose(packs, results, AllOps<Op>());
    return results;
  }

  template <class T, size_t N, size_t... kOps>
  UMIAK_DEVICE void choose(const Packs<T, N>& packs, Pack<T>& results,
                           std::index_sequence<kOps...> /*ops*/) const {
    (void)(attempt<static_cast<Op>(kOps)>(packs, results) || ...);
  }

  template <Op kOp, class T, size_t N>
  UMIAK_DEVICE bool attempt(const Packs<T, N>& packs, Pack<T>& results) const {
    if constexpr (applies<kOp, T>() && is_light(kOp) == kLight) {
      if (op != kOp) return false;
      UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
        if constexpr (sizeof(T) > 4 && (!kLight || ComplexElement<T>)) {
          results[k] = outlined<kOp>(packs[0][k], packs[N - 1][k]);
        } else {
          results[k] = inlined<kOp>(packs[0][k], packs[N - 1][k]);
        }
      }
      return true;
    } else {
      return false;
    }
  }

  template <Op kOp, class T>
  UMIAK_DEVICE static T inlined(T x, [[maybe_unused]] T y) {
    if constexpr (std::is_same_v<Op, UnaryOp>) {
      return convert<T>(evaluate(element::Tag<kOp>(), x));
    } else {
      return convert<T>(evaluate(element::Tag<kOp>(), x, y));
    }
  }

  /// For long functions, of which four copies would only slow the build.
  template <Op kOp, class T>
  UMIAK_OUTLINED static T outlined(T x, T y) {
    return inlined<kOp>(x, y);
  }
};

template <class Op, size_t N>
void apply(Op op, DType dtype, const std::array<ArrayOrNumber, N>& inputs, const Array& out) {
  visit_holder(op, dtype, [&]<class T>() {
    if (is_light(op)) return map_packs<T>(inputs, out, Evaluate<Op, true>{op});
    if constexpr (!std::is_same_v<T, bool>) map_packs<T>(inputs, out, Evaluate<Op, false>{op});
  });
}

void unary(UnaryOp op, DType dtype, const Array& x, const Array& out) {
  apply<UnaryOp, 1>(op, dtype, {x}, out);
}

/// Integer division, which reports a divisor of zero.
struct Divide {
  BinaryOp op;
  Alarm alarm;

  template <class T>
  UMIAK_DEVICE Pack<T> operator()(const Packs<T, 2>& packs, int count) const {
    UMIAK_UNROLL for (int k = 0; k < kPack; ++k) {
      if (k < count && packs[1][k] == 0) alarm.raise({});
    }
    return Evaluate<BinaryOp, false>{op}(packs, count);
  }
};

void divide_integers(BinaryOp op, DType dtype, const std::array<ArrayOrNumber, 2>& inputs,
                     const Array& out) {
  const Divide divide{op,
                      {op == BinaryOp::Remainder ? "remainder" : "floor_divide",
                       ErrorKind::ZeroDivision, [](const Check& check, const Fault& fault) {
                         check.fail(fault.kind, "integer division by zero");
                       }}};
  (dtype == DType::Int64 ? map_packs<int64_t, 2, Divide>
                         : map_packs<int32_t, 2, Divide>)(inputs, out, divide);
}

void binary(BinaryOp op, DType dtype, const ArrayOrNumber& x, const ArrayOrNumber& y,
            const Array& out) {
  if (op == BinaryOp::Complex) {
    const auto join = [] UMIAK_DEVICE(Complex a, Complex b) { return Complex(a.real(), b.real()); };
    return map<Complex>(out, join, x, y);
  }
  if (!is_inexact(dtype) && (op == BinaryOp::FloorDivide || op == BinaryOp::Remainder)) {
    return divide_integers(op, dtype, {x, y}, out);
  }
  apply<BinaryOp, 2>(op, dtype, {x, y}, out);
}

struct Choose {
  template <class T>
  UMIAK_DEVICE T operator()(T condition, T x, T y) const {
    return condition != T{} ? x : y;
  }
};

/// Unlike the table's contract, this one also takes an `out` with strides, which may be `y`.
void where(const Array& condition, const ArrayOrNumber& x, const ArrayOrNumber& y,
           const Array& out) {
  const Array mask =
      condition.dtype() == DType::Bool ? condition : kernels().copy_of(condition, DType::Bool);
  visit_holder(out.dtype(), [&]<class T>() { map<T>(out, Choose(), mask, x, y); });
}

template <class T>
void write_progression(T start, T step, const Array& out) {
  launch(out.size(), [=, elements = Elements<T>(out)] UMIAK_DEVICE(int64_t i) {
    using element::wrapping;
    elements.store(static_cast<T>(wrapping(start) + wrapping(static_cast<T>(i)) * wrapping(step)),
                   i);
  });
}

void progression(const Scalar& start, const Scalar& step, const Array& out) {
  if (is_inexact(start.dtype()) || is_inexact(step.dtype())) {
    return write_progression(start.real(), step.real(), out);
  }
  write_progression(start.integer(), step.integer(), out);
}

}  // namespace

void install(ElementwiseKernels& table) {
  table.unary.function = unary;
  table.binary.function = binary;
  table.special.function = special;
  table.where.function = where;
  table.progression.function = progression;
}

}  // namespace umiak::cuda
