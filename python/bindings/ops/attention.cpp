#include "umiak/ops/nn/attention.h"

#include "bindings/machinery/api.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/shape/shape.h"

namespace umiak::python {
namespace {

Tensor attend(const Tensor& query, const Tensor& key, const Tensor& value,
              const std::optional<Tensor>& given_mask, double dropout, bool causal, bool training,
              const std::optional<std::string>& backend, std::optional<double> scale,
              bool may_share) {
  const Check check{"scaled_dot_product_attention"};
  if (backend) check.fail(ErrorKind::NotImplemented, "umiak has no backend '", *backend, "'");
  const bool batched = query.rank() != 3;
  const auto batch = [&](const Tensor& x) { return batched ? x : unsqueeze(x, {0}); };
  check.value(may_share || query.rank() < 3 || key.rank() != query.rank() ||
                  agree(query.shape(query.rank() - 2), key.shape(key.rank() - 2)),
              "without enable_gqa, queries and keys need as many heads");
  const Tensor mask = given_mask.value_or(Tensor());
  const Tensor out =
      attention(batch(query), batch(key), batch(value), mask, {scale, causal, dropout, training});
  return batched ? out : squeeze(out, {0});
}

const Family kAttention([](Api& api) {
  api.functional(
      "scaled_dot_product_attention(query, key, value, attn_mask=None, dropout_p=0.0, "
      "is_causal=False, training=True, backend=None, scale=None, enable_gqa=True, name=None)",
      "Returns the values weighted by the softmax of each query's products with the keys. All are "
      "[batch, positions, heads, width], or lack the batch. A floating mask is added to the "
      "scores, and a bool one says which keys are seen.",
      attend);
  api.internal("exact_softmax(x, axis=-1)",
               "Returns the softmax without its floor, so that a finite mask gives zero.",
               exact_softmax);
});

}  // namespace
}  // namespace umiak::python
