#include "umiak/ops/reduction/bincount.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"

namespace umiak {
namespace {

struct Bincount {
  static constexpr std::string_view name = "bincount";
  static constexpr Keep keep = Keep::input(0);
  int64_t minlength;
  UMIAK_FIELDS(minlength)

  Spec infer(const Tensor& x, TensorList weights) const {
    const Check check{name};
    check.type(is_integer(x.dtype()), "x must hold integers, got ", x.dtype());
    check.value(x.rank() == 1, "x must be a vector, got shape ", x.shape());
    check.value(minlength >= 0, "minlength must not be negative, got ", minlength);
    if (weights.empty()) return {{kUnknown}, DType::Int64};
    check.type(!is_complex(weights[0].dtype()), "weights must be real, got ", weights[0].dtype());
    check.value(agree(weights[0].shape(), x.shape()), "weights must have shape ", x.shape(),
                ", got ", weights[0].shape());
    return {{kUnknown}, sum_dtype(weights[0].dtype())};
  }

  Array make(const Backend& on, const Array& x, const Arrays& weights) const {
    const Array bins = on.contiguous(x, DType::Int64);
    if (weights.empty()) return on.bincount(bins, nullptr, minlength);
    const Array wide = on.contiguous(weights[0], DType::Float64);
    return on.contiguous(on.bincount(bins, &wide, minlength), sum_dtype(weights[0].dtype()));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    return {{}, gather(grad, cast(saved.input(0), DType::Int64))};
  }

  static DType sum_dtype(DType weights) { return is_floating(weights) ? weights : DType::Float64; }
};

}  // namespace

Tensor bincount(const Tensor& x, const Tensor& weights, int64_t min_length) {
  return call(Bincount{min_length}, x, if_defined(weights));
}

}  // namespace umiak
