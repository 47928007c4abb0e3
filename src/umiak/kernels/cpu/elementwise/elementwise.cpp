#include "umiak/kernels/elementwise.h"

#include <algorithm>
#include <utility>

#include "umiak/core/parallel.h"
#include "umiak/kernels/cpu/backend.h"
#include "umiak/kernels/cpu/elementwise/special.h"
#include "umiak/kernels/cpu/loops/map.h"
#include "umiak/kernels/element_functions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "umiak/kernels/cpu/elementwise/elementwise.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "umiak/kernels/cpu/simd/lanes-inl.h"
#include "umiak/kernels/cpu/simd/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace umiak::cpu::HWY_NAMESPACE {
namespace {

/// The elements that are worth a thread: of arithmetic, and of a function that costs far more.
constexpr int64_t kCheapGrain = int64_t{1} << 13;
constexpr int64_t kCostlyGrain = int64_t{1} << 12;

/// Loops over `bool` do not vectorise, but those over its bytes do.
template <class T>
using Stored = std::conditional_t<std::same_as<T, bool>, uint8_t, T>;

template <UnaryOp kOp, class T, class Out>
void unary_loop(const SpanInputs& inputs, void* result, int64_t length) {
  const auto* x = static_cast<const Stored<T>*>(inputs[0]);
  auto* out = static_cast<Stored<Out>*>(result);
  for (int64_t i = 0; i < length; ++i) out[i] = evaluate(element::Tag<kOp>(), static_cast<T>(x[i]));
}

template <BinaryOp kOp, class T, class Out>
void binary_loop(const SpanInputs& inputs, void* result, int64_t length) {
  const auto* x = static_cast<const Stored<T>*>(inputs[0]);
  const auto* y = static_cast<const Stored<T>*>(inputs[1]);
  auto* out = static_cast<Stored<Out>*>(result);
  if constexpr (std::integral<T> && (kOp == BinaryOp::FloorDivide || kOp == BinaryOp::Remainder)) {
    if (std::find(y, y + length, 0) != y + length) {
      const Check check{kOp == BinaryOp::Remainder ? "remainder" : "floor_divide"};
      check.fail(ErrorKind::ZeroDivision, "integer division by zero");
    }
  }
#pragma GCC ivdep
  for (int64_t i = 0; i < length; ++i) {
    out[i] = evaluate(element::Tag<kOp>(), static_cast<T>(x[i]), static_cast<T>(y[i]));
  }
}

template <BinaryOp kOp>
HWY_INLINE Vector<float> arithmetic(Vector<float> x, Vector<float> y) {
  if constexpr (kOp == BinaryOp::Add) return x + y;
  if constexpr (kOp == BinaryOp::Subtract) return x - y;
  if constexpr (kOp == BinaryOp::Multiply) return x * y;
  return x / y;
}

template <BinaryOp kOp, bool kRepeatsX, bool kRepeatsY>
HWY_FLATTEN void arithmetic_runs(const RunStack runs) {
  for (int64_t row = 0; row < runs.count; ++row) {
    const float* x = runs.row<float>(1, row);
    const float* y = runs.row<float>(2, row);
    const Vector<float> repeated = splat(kRepeatsX ? *x : *y);
    for_vectors<float>(runs.length, [&](auto at) HWY_ATTR {
      at.store(
          arithmetic<kOp>(kRepeatsX ? repeated : at.load(x), kRepeatsY ? repeated : at.load(y)),
          runs.row<float>(0, row));
    });
  }
}

template <BinaryOp kOp>
void repeating_loop(const RunStack& runs) {
  if (runs.step[1] == 0) return arithmetic_runs<kOp, true, false>(runs);
  if (runs.step[2] == 0) return arithmetic_runs<kOp, false, true>(runs);
  arithmetic_runs<kOp, false, false>(runs);
}

template <class T>
void where_loop(const SpanInputs& inputs, void* result, int64_t length) {
  const auto* condition = static_cast<const uint8_t*>(inputs[0]);
  const auto* x = static_cast<const T*>(inputs[1]);
  const auto* y = static_cast<const T*>(inputs[2]);
  auto* __restrict out = static_cast<T*>(result);
  for (int64_t i = 0; i < length; ++i) {
    const T first = x[i];
    const T second = y[i];
    out[i] = condition[i] != 0 ? first : second;
  }
}

/// An op of vector_math-inl.h, where it has one.
template <auto kOp>
struct VectorFunction {};

#define UMIAK_VECTOR_FUNCTION(op, function)                                        \
  template <>                                                                      \
  struct VectorFunction<op> {                                                      \
    using Tag = hn::ScalableTag<float>;                                            \
    static HWY_INLINE void apply(const float* x, const float* /*y*/, float* out) { \
      hn::StoreU(function(Tag(), hn::LoadU(Tag(), x)), Tag(), out);                \
    }                                                                              \
  }

UMIAK_VECTOR_FUNCTION(UnaryOp::Exp, exp);
UMIAK_VECTOR_FUNCTION(UnaryOp::Log, log);
UMIAK_VECTOR_FUNCTION(UnaryOp::Log1p, log1p);
UMIAK_VECTOR_FUNCTION(UnaryOp::Tanh, tanh);
UMIAK_VECTOR_FUNCTION(UnaryOp::Sigmoid, sigmoid);
UMIAK_VECTOR_FUNCTION(UnaryOp::LogSigmoid, log_sigmoid);
#undef UMIAK_VECTOR_FUNCTION

/// It works in double, so that a power that a float can hold comes out exactly.
template <>
struct VectorFunction<BinaryOp::Pow> {
  using Tag = hn::Rebind<float, hn::ScalableTag<double>>;
  static HWY_INLINE void apply(const float* x, const float* y, float* out) {
    const hn::ScalableTag<double> wide;
    const auto power = pow(wide, hn::PromoteTo(wide, hn::LoadU(Tag(), x)),
                           hn::PromoteTo(wide, hn::LoadU(Tag(), y)));
    // Highway's own narrowing saturates on some targets, where an overflow must give infinity.
    std::array<double, hn::MaxLanes(wide)> lanes;
    hn::StoreU(power, wide, lanes.data());
    for (size_t i = 0; i < lanes.size(); ++i) out[i] = static_cast<float>(lanes[i]);
  }
};

/// The tail goes through the same code as the rest, so a result does not depend on its position.
template <class Function>
void vector_loop(const SpanInputs& inputs, void* result, int64_t length) {
  constexpr auto kWidth = static_cast<int64_t>(hn::MaxLanes(typename Function::Tag()));
  const auto* x = static_cast<const float*>(inputs[0]);
  const auto* y = inputs[1] != nullptr ? static_cast<const float*>(inputs[1]) : x;
  auto* out = static_cast<float*>(result);
  int64_t i = 0;
  for (; i + kWidth <= length; i += kWidth) Function::apply(x + i, y + i, out + i);
  if (i == length) return;
  std::array<float, kWidth> last_x{};
  std::array<float, kWidth> last_y{};
  std::copy(x + i, x + length, last_x.begin());
  std::copy(y + i, y + length, last_y.begin());
  Function::apply(last_x.data(), last_y.data(), last_x.data());
  std::copy_n(last_x.begin(), length - i, out + i);
}

constexpr int64_t grain_of(auto op) { return is_costly(op) ? kCostlyGrain : kCheapGrain; }

/// Has no function if the op is not defined for T.
template <auto kOp, class T>
constexpr SpanKernel span_kernel() {
  if constexpr (std::same_as<T, float> && requires { &VectorFunction<kOp>::apply; }) {
    return {vector_loop<VectorFunction<kOp>>, DType::Float32, 2 * kCostlyGrain};
  } else if constexpr (element::Defined<kOp, T>) {
    using Out = element::ResultOf<kOp, T>;
    return {unary_loop<kOp, T, Out>, dtype_of<Out>(), grain_of(kOp)};
  } else if constexpr (element::Defined<kOp, T, T>) {
    using Out = element::ResultOf<kOp, T, T>;
    SpanKernel kernel{binary_loop<kOp, T, Out>, dtype_of<Out>(), grain_of(kOp)};
    if constexpr (std::same_as<T, float> && kOp <= BinaryOp::Divide) {
      kernel.repeating = repeating_loop<kOp>;
    }
    return kernel;
  } else {
    return {};
  }
}

template <class Op, class T, size_t... kOps>
constexpr std::array<SpanKernel, sizeof...(kOps)> span_kernels(std::index_sequence<kOps...>) {
  return {span_kernel<static_cast<Op>(kOps), T>()...};
}

template <class T, class Op>
const SpanKernel& find_kernel(Op op) {
  static constexpr auto kTable =
      span_kernels<Op, T>(std::make_index_sequence<static_cast<size_t>(Op::Count)>());
  return kTable[static_cast<size_t>(op)];
}

/// Returns the loop for arithmetic of `dtype`, and widens `dtype` to the one that the loop reads.
template <class Op>
const SpanKernel& choose_kernel(Op op, DType& dtype) {
  if (dtype == DType::Bool && find_kernel<bool>(op).function) return find_kernel<bool>(op);
  if (dtype == DType::Int64) return find_kernel<int64_t>(op);
  if (dtype == DType::Float64) return find_kernel<double>(op);
  if (is_floating(dtype)) return (dtype = DType::Float32, find_kernel<float>(op));
  if (!is_complex(dtype)) return (dtype = DType::Int32, find_kernel<int32_t>(op));
  return (dtype = DType::Complex128, find_kernel<std::complex<double>>(op));
}

void require_loop(const SpanKernel& kernel, DType dtype) {
  Check{"elementwise"}.type(kernel.function != nullptr, "the op is not defined for ", dtype);
}

void unary(UnaryOp op, DType dtype, const Array& x, const Array& out) {
  const SpanKernel& kernel = choose_kernel(op, dtype);
  require_loop(kernel, dtype);
  map(kernel, {{x, dtype}}, out);
}

void binary(BinaryOp op, DType dtype, const ArrayOrNumber& x, const ArrayOrNumber& y,
            const Array& out) {
  const SpanKernel& kernel = choose_kernel(op, dtype);
  require_loop(kernel, dtype);
  map(kernel, {{x, dtype}, {y, dtype}}, out);
}

struct WhereLoopOf {
  template <class T>
  auto operator()() const {
    return &where_loop<T>;
  }
};

void where(const Array& condition, const ArrayOrNumber& x, const ArrayOrNumber& y,
           const Array& out) {
  const SpanKernel kernel{visit_size(out.item_size(), WhereLoopOf()), out.dtype(), kCheapGrain};
  map(kernel, {{condition, DType::Bool}, {x, out.dtype()}, {y, out.dtype()}}, out);
}

void install_loops(ElementwiseKernels& table) {
  table.unary.function = unary;
  table.binary.function = binary;
  table.where.function = where;
}

}  // namespace
}  // namespace umiak::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace umiak::cpu {
namespace {

/// The elements of a progression that are worth a thread.
constexpr int64_t kProgressionGrain = int64_t{1} << 15;

template <class T, class Number>
void write_progression(Number start, Number step, const Array& out) {
  using element::wrapping;
  parallel_for(out.size(), kProgressionGrain, [&](int64_t begin, int64_t end) {
    T* elements = out.data<T>();
    for (int64_t i = begin; i < end; ++i) {
      const auto value = wrapping(start) + wrapping(static_cast<Number>(i)) * wrapping(step);
      elements[i] = convert<T>(static_cast<Number>(value));
    }
  });
}

void progression(const Scalar& start, const Scalar& step, const Array& out) {
  visit_dtype(out.dtype(), [&]<class T>() {
    if (is_inexact(start.dtype()) || is_inexact(step.dtype())) {
      write_progression<T>(start.real(), step.real(), out);
    } else {
      write_progression<T>(start.integer(), step.integer(), out);
    }
  });
}

}  // namespace

HWY_EXPORT(install_loops);

void install(ElementwiseKernels& table) {
  HWY_DYNAMIC_DISPATCH(install_loops)(table);
  table.progression.function = progression;
  table.special.function = special;
}

}  // namespace umiak::cpu
#endif
