#include "umiak/kernels/cuda/map.h"

namespace umiak::cuda {
namespace {

struct Same {
  template <class T>
  constexpr T operator()(T x) const {
    return x;
  }
};

void fill(const Scalar& value, const Array& out) {
  visit_holder(out.dtype(), [&]<class T>() { map<T>(out, Same(), value); });
}

/// Floats as integers of their size, which no conversion on the way will alter.
Array as_bits(const Array& x) {
  if (!is_half(x.dtype()) && x.dtype() != DType::Complex64) return x;
  const DType bits = is_half(x.dtype()) ? DType::Int16 : DType::Int64;
  return {x.storage(), x.data(), {x.shape(), bits}, x.strides()};
}

void convert_into(const Array& x, const Array& out) {
  const bool is_mask = x.dtype() == DType::Bool;
  visit_holder(is_mask ? out.dtype() : x.dtype(), [&]<class T>() { map<T>(out, Same(), x); });
}

void copy(const Array& x, const Array& out) {
  if (out.size() == 0) return;
  if (x.dtype() != out.dtype()) return convert_into(x, out);
  if (x.size() != out.size() || !x.is_contiguous() || !out.is_contiguous()) {
    return convert_into(as_bits(x), as_bits(out));
  }
  driver::copy(pointer(x), pointer(out), static_cast<size_t>(out.byte_size()));
}

void concat(std::span<const Array> parts, int axis, const Array& out) {
  int64_t start = 0;
  for (const Array& part : parts) {
    copy(part, out.slice(axis, start, part.shape(axis)));
    start += part.shape(axis);
  }
}

}  // namespace

void install(CopyKernels& table) {
  table.fill.function = fill;
  table.copy.function = copy;
  table.concat.function = concat;
}

}  // namespace umiak::cuda
