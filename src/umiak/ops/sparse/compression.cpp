#include "umiak/ops/sparse/compression.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/reduction/sorting.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/sparse/optimizer.h"

namespace umiak {
namespace {

struct Compress {
  static constexpr std::string_view name = "dgc";
  Momentum rule;
  int64_t k;
  UMIAK_FIELDS(rule, k)

  Specs infer(const Tensor& grad, const Tensor& velocity, const Tensor& residual) const {
    const Check check{name};
    for (const Tensor* x : {&grad, &velocity, &residual}) {
      check.type(x->dtype() == DType::Float32, "needs float32, got ", x->dtype());
      check.value(agree(x->shape(), grad.shape()), "the gradient has shape ", grad.shape(),
                  " and its state ", x->shape());
    }
    check.value(grad.size() <= INT32_MAX, "positions are int32, so ", grad.size(),
                " elements are too many");
    check.value(k >= 0 && (k <= grad.size() || grad.size() == kUnknown), "cannot send ", k, " of ",
                grad.size(), " elements");
    return {grad.spec(), grad.spec(), {{2 * k}, DType::Float32}};
  }

  Tensors expand(const Tensor& grad, const Tensor& velocity, const Tensor& residual) const {
    const Tensor u =
        flatten(rule.nesterov ? rule.mu * (velocity + grad) : rule.mu * velocity + grad);
    const Tensor v = flatten(rule.nesterov ? residual + grad : residual) + u;
    const Tensor sent = k > 0 ? topk(abs(v), k).indices : zeros({{0}, DType::Int64});
    const Tensor message =
        concat(Tensors{view(cast(sent, DType::Int32), DType::Float32), gather(v, sent)}, 0);
    const auto cleared = [&](const Tensor& x) {
      return reshape(index_fill(x, sent, 0, 0, Write::InPlace), grad.shape());
    };
    return {cleared(u), cleared(v), message};
  }
};

}  // namespace

Compressed compress_gradient(const Tensor& grad, const Tensor& velocity, const Tensor& residual,
                             const Momentum& rule, int64_t k) {
  const NoGrad no_grad;
  const Tensors results = call(Compress{rule, k}, grad, velocity, residual);
  return {results[0], results[1], results[2]};
}

}  // namespace umiak
