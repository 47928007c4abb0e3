#pragma once

// The C++ type of each dtype's elements, for kernels.

#include <limits>
#include <type_traits>

#include "umiak/core/dtype.h"
#include "umiak/core/half.h"
#include "umiak/core/portable.h"

namespace umiak {

template <class T>
concept HalfElement = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;
template <class T>
concept FloatingElement = std::is_floating_point_v<T> || HalfElement<T>;
template <class T>
concept ComplexElement =
    std::is_same_v<T, math::complex<float>> || std::is_same_v<T, math::complex<double>>;

/// The type in which arithmetic on T happens.
template <class T>
using Compute = std::conditional_t<HalfElement<T>, float, T>;

/// The dtype of a type in which arithmetic happens.
template <class T>
constexpr DType dtype_of() {
  if (std::is_same_v<T, bool>) return DType::Bool;
  if (std::is_integral_v<T>) return sizeof(T) == 4 ? DType::Int32 : DType::Int64;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::Float32 : DType::Float64;
  return sizeof(T) == 8 ? DType::Complex64 : DType::Complex128;
}

/// One element as another type. Complex to real drops the imaginary part, and floating to integer
/// truncates; a NaN or a value beyond int64 becomes the lowest int64 before it is narrowed.
template <class To, class From>
UMIAK_PORTABLE To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (HalfElement<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From{};
  } else if constexpr (ComplexElement<From> && ComplexElement<To>) {
    return To(value);
  } else if constexpr (ComplexElement<From>) {
    return convert<To>(value.real());
  } else if constexpr (ComplexElement<To>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (HalfElement<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    constexpr From kLimit = 0x1p63;
    return static_cast<To>(
        static_cast<int64_t>(value > -kLimit && value < kLimit ? value : -kLimit));
  } else {
    return static_cast<To>(value);
  }
}

/// Calls `visitor.operator()<T>()` with the element type of `dtype`.
template <class Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  // clang-format off
  switch (dtype) {
    case DType::Bool: return visitor.template operator()<bool>();
    case DType::UInt8: return visitor.template operator()<uint8_t>();
    case DType::Int8: return visitor.template operator()<int8_t>();
    case DType::Int16: return visitor.template operator()<int16_t>();
    case DType::Int32: return visitor.template operator()<int32_t>();
    case DType::Int64: return visitor.template operator()<int64_t>();
    case DType::Float16: return visitor.template operator()<Float16>();
    case DType::BFloat16: return visitor.template operator()<BFloat16>();
    case DType::Float32: return visitor.template operator()<float>();
    case DType::Float64: return visitor.template operator()<double>();
    case DType::Complex64: return visitor.template operator()<math::complex<float>>();
    case DType::Complex128: break;
  }
  // clang-format on
  return visitor.template operator()<math::complex<double>>();
}

/// Calls `visitor.operator()<T>()` with a plain type of `size` bytes, for code that only moves
/// data.
template <class Visitor>
decltype(auto) visit_size(int64_t size, Visitor&& visitor) {
  // clang-format off
  switch (size) {
    case 1: return visitor.template operator()<uint8_t>();
    case 2: return visitor.template operator()<uint16_t>();
    case 4: return visitor.template operator()<uint32_t>();
    case 8: return visitor.template operator()<uint64_t>();
    default: return visitor.template operator()<std::array<uint64_t, 2>>();
  }
  // clang-format on
}

}  // namespace umiak
