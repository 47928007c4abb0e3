#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string_view>

namespace umiak {

enum class DType : uint8_t {
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};

inline constexpr int kDTypeCount = 12;

constexpr int64_t item_size(DType dtype) {
  constexpr std::array<int8_t, kDTypeCount> kSizes{1, 1, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return kSizes[static_cast<size_t>(dtype)];
}

constexpr bool is_integer(DType dtype) { return dtype >= DType::UInt8 && dtype <= DType::Int64; }
constexpr bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }
constexpr bool is_floating(DType dtype) {
  return dtype >= DType::Float16 && dtype <= DType::Float64;
}
constexpr bool is_complex(DType dtype) { return dtype >= DType::Complex64; }

/// Floating or complex: the dtypes that have gradients.
constexpr bool is_inexact(DType dtype) { return dtype >= DType::Float16; }

/// The dtype of a complex number's parts; any other dtype unchanged.
constexpr DType real_dtype(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

/// The dtype in which arithmetic on `dtype` happens.
constexpr DType compute_dtype(DType dtype) { return is_half(dtype) ? DType::Float32 : dtype; }

std::string_view dtype_name(DType dtype);

/// The dtype of that name. "uint16" is bfloat16, as NumPy carries it.
std::optional<DType> parse_dtype(std::string_view name);

/// The number by which Paddle's programs and files know a dtype, and the way back.
int code_of(DType dtype);
std::optional<DType> dtype_of_code(int64_t code);

std::ostream& operator<<(std::ostream& stream, DType dtype);

/// The floating dtype of tensors made without one.
DType default_dtype();
void set_default_dtype(DType dtype);

}  // namespace umiak
