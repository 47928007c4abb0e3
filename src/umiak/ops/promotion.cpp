#include "umiak/ops/promotion.h"

namespace umiak {
namespace {

int strength(const Operand& x) {
  if (!x.is_tensor()) return 0;
  return x.tensor().rank() == 0 ? 1 : 2;
}

DType own_dtype(const Operand& x) {
  return x.is_tensor() ? x.tensor().dtype() : x.scalar().natural_dtype();
}

DType yield(DType weak, DType strong) {
  if (kind_of(weak) <= kind_of(strong)) return strong;
  return is_floating(strong) ? complex_dtype(strong) : weak;
}

}  // namespace

DType promote_types(DType a, DType b) {
  const auto [low, high] = std::minmax(a, b);
  if (low == DType::UInt8 && high == DType::Int8) return DType::Int16;
  if (low == DType::Float16 && high == DType::BFloat16) return DType::Float32;
  if (low == DType::Float64 && high == DType::Complex64) return DType::Complex128;
  return high;
}

DType result_type(const Operand& x, const Operand& y) {
  const DType a = own_dtype(x);
  const DType b = own_dtype(y);
  if (a == b) return a;
  if (strength(x) == strength(y)) return promote_types(a, b);
  return strength(x) < strength(y) ? yield(a, b) : yield(b, a);
}

}  // namespace umiak
