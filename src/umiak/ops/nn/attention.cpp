#include "umiak/ops/nn/attention.h"

#include <cmath>
#include <limits>

#include "umiak/dispatch/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/nn/dropout.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

/// The list holds the mask, if there is one.
struct Attention {
  static constexpr std::string_view name = "scaled_dot_product_attention";
  AttentionOptions options;
  UMIAK_FIELDS(options)

  Attention for_test() const { return {{options.scale, options.causal, options.dropout, false}}; }

  static Spec infer(const Tensor& query, const Tensor& key, const Tensor& value, TensorList masks) {
    const Check check{name};
    check_floating(check, query);
    check_same_dtype(check, query, key);
    check_same_dtype(check, query, value);
    check.value(query.rank() == 4 && key.rank() == 4 && value.rank() == 4 &&
                    agree(query.shape(0), key.shape(0)) && agree(query.shape(3), key.shape(3)) &&
                    agree(key.shape().slice(0, 3), value.shape().slice(0, 3)),
                "needs [batch, positions, heads, width] that fit each other, got ", query.shape(),
                ", ", key.shape(), " and ", value.shape());
    const int64_t heads = query.shape(2);
    check.value(agree(heads, key.shape(2)) || (key.shape(2) > 0 && heads % key.shape(2) == 0),
                heads, " heads of queries cannot share ", key.shape(2), " of keys evenly");
    const Shape scores{query.shape(0), heads, query.shape(1), key.shape(1)};
    for (const Tensor& mask : masks) {
      check.type(mask.dtype() == DType::Bool || is_floating(mask.dtype()),
                 "the mask must be bool or floating, got ", mask.dtype());
      check.value(broadcasts_to(mask.shape(), scores), "a mask of shape ", mask.shape(),
                  " does not fit scores of ", scores);
    }
    return {query.shape().replace(3, value.shape(3)), query.dtype()};
  }

  Tensor expand(const Tensor& query, const Tensor& key, const Tensor& value,
                TensorList masks) const {
    constexpr double kUnseen = -std::numeric_limits<double>::infinity();
    const auto by_head = [&](const Tensor& x) {
      const Tensor heads = swapaxes(widen(Check{name}, x), 1, 2);
      return x.shape(2) == query.shape(2)
                 ? heads
                 : repeat_interleave(heads, query.shape(2) / x.shape(2), 1);
    };
    const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(query.shape(3))));
    Tensor scores = matmul(by_head(query) * scale, by_head(key), false, true);
    for (const Tensor& mask : masks) {
      scores = mask.dtype() == DType::Bool ? where(mask, scores, kUnseen)
                                           : scores + cast(mask, scores.dtype());
    }
    if (options.causal) {
      scores = where(tril(ones({scores.shape().slice(2, 4), DType::Bool})), scores, kUnseen);
    }
    const Tensor weights = dropout(exact_softmax(scores), {options.dropout, {}, options.training});
    return contiguous(cast(swapaxes(matmul(weights, by_head(value)), 1, 2), query.dtype()));
  }
};

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 const AttentionOptions& options) {
  return call(Attention{options}, query, key, value, if_defined(mask));
}

}  // namespace umiak
