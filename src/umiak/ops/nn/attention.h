#pragma once

#include <optional>

#include "umiak/dispatch/fields.h"
#include "umiak/dispatch/tensor.h"

namespace umiak {

struct AttentionOptions {
  /// Multiplies the scores; by default, the reciprocal root of a query's width.
  std::optional<double> scale;
  /// Whether query i sees only the keys up to i.
  bool causal = false;
  /// The probability that a weight is dropped, in training.
  double dropout = 0;
  bool training = true;
  UMIAK_FIELDS(scale, causal, dropout, training)
};

/// For each query, the values weighted by the softmax of its products with the keys. All three are
/// [batch, positions, heads, width], and consecutive heads of queries may share one of keys and
/// values. A mask that is defined broadcasts to [batch, heads, queries, keys]: a floating one is
/// added to the scores, and a bool one says which keys are seen.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 const AttentionOptions& options);

}  // namespace umiak
