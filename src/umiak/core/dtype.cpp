#include "umiak/core/dtype.h"

#include <algorithm>
#include <atomic>
#include <ostream>

#include "umiak/core/error.h"

namespace umiak {
namespace {

constexpr std::array<std::string_view, kDTypeCount> kNames{
    "bool",    "uint8",    "int8",    "int16",   "int32",     "int64",
    "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};

std::atomic<DType> default_floating{DType::Float32};

}  // namespace

std::string_view dtype_name(DType dtype) { return kNames[static_cast<size_t>(dtype)]; }

std::optional<DType> parse_dtype(std::string_view name) {
  if (name == "uint16") return DType::BFloat16;
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<DType>(found - kNames.begin());
}

int code_of(DType dtype) {
  constexpr std::array<int, kDTypeCount> kCodes{0, 20, 21, 1, 2, 3, 4, 22, 5, 6, 23, 24};
  return kCodes[static_cast<size_t>(dtype)];
}

std::optional<DType> dtype_of_code(int64_t code) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (code_of(static_cast<DType>(i)) == code) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << dtype_name(dtype); }

DType default_dtype() { return default_floating.load(std::memory_order_relaxed); }

void set_default_dtype(DType dtype) {
  Check{"set_default_dtype"}.type(is_floating(dtype), "needs a floating dtype, got ", dtype);
  default_floating = dtype;
}

}  // namespace umiak
