#include "umiak/ops/elementwise/complex.h"

#include <algorithm>

#include "umiak/dispatch/call.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

struct AsReal {
  static constexpr std::string_view name = "as_real";

  static Spec infer(const Tensor& x) {
    Check{name}.type(is_complex(x.dtype()), "needs a complex dtype, got ", x.dtype());
    return {x.shape().insert(x.rank(), 2), real_dtype(x.dtype())};
  }

  static Array view(const Backend& /*on*/, const Array& x) {
    Dims strides;
    for (const int64_t stride : x.strides()) strides.push_back(2 * stride);
    strides.push_back(1);
    return {x.storage(), x.data(), infer(Tensor(x)), strides};
  }

  static Grads backward(const Tensor& grad, const Saved& /*saved*/) { return {as_complex(grad)}; }
};

struct AsComplex {
  static constexpr std::string_view name = "as_complex";

  static Spec infer(const Tensor& x) {
    Check{name}.value(x.rank() > 0 && agree(x.shape().back(), 2),
                      "needs a last axis of size 2, got shape ", x.shape());
    return {x.shape().slice(0, x.rank() - 1),
            x.dtype() == DType::Float64 ? DType::Complex128 : DType::Complex64};
  }

  static Array view(const Backend& on, const Array& x) {
    const Array pairs = holds_pairs(x) ? x : on.copy_of(x);
    Dims strides;
    for (int axis = 0; axis + 1 < x.rank(); ++axis) strides.push_back(pairs.stride(axis) / 2);
    return {pairs.storage(), pairs.data(), infer(Tensor(x)), strides};
  }

  static bool holds_pairs(const Array& x) {
    const auto is_even = [](int64_t stride) { return stride % 2 == 0; };
    return x.strides().back() == 1 &&
           std::all_of(x.strides().begin(), x.strides().end() - 1, is_even) &&
           reinterpret_cast<intptr_t>(x.data()) % (2 * x.item_size()) == 0;
  }

  static Grads backward(const Tensor& grad, const Saved& /*saved*/) { return {as_real(grad)}; }
};

}  // namespace

Tensor as_real(const Tensor& x) { return call(AsReal{}, x); }

Tensor as_complex(const Tensor& x) { return call(AsComplex{}, widen(Check{AsComplex::name}, x)); }

}  // namespace umiak
