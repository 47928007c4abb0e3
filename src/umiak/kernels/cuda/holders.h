#pragma once

// The types in which elementwise ops compute.

#include <utility>

#include "umiak/kernels/cuda/elements.h"
#include "umiak/kernels/element_functions.h"

namespace umiak::cuda {

/// Calls `visitor.operator()<T>()` with the narrowest type that holds every value of `dtype`, of
/// bool, int32_t, int64_t, float, double and Complex.
template <class Visitor>
void visit_holder(DType dtype, const Visitor& visitor) {
  if (dtype == DType::Bool) return visitor.template operator()<bool>();
  if (dtype < DType::Int64) return visitor.template operator()<int32_t>();
  visit_total(dtype, visitor);
}

template <class Op>
using AllOps = std::make_index_sequence<static_cast<size_t>(Op::Count)>;

/// Whether the op takes operands of T and has a result that T can carry.
template <auto kOp, class T>
constexpr bool applies() {
  if constexpr (std::is_same_v<decltype(kOp), UnaryOp>) {
    return element::Defined<kOp, T>;
  } else {
    return element::Defined<kOp, T, T> && kOp != BinaryOp::Complex;
  }
}

template <class T, class Op, size_t... kOps>
constexpr bool applies(Op op, std::index_sequence<kOps...> /*ops*/) {
  return ((op == static_cast<Op>(kOps) && applies<static_cast<Op>(kOps), T>()) || ...);
}

/// The same for the arithmetic of an op in `dtype`. Most ops take bools as integers.
template <class Op, class Visitor>
void visit_holder(Op op, DType dtype, const Visitor& visitor) {
  if (dtype == DType::Bool && !applies<bool>(op, AllOps<Op>())) dtype = DType::Int32;
  visit_holder(dtype, [&]<class T>() {
    Check{"elementwise"}.type(applies<T>(op, AllOps<Op>()), "the op is not defined for ", dtype);
    visitor.template operator()<T>();
  });
}

}  // namespace umiak::cuda
