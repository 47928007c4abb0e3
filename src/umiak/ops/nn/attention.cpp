#include "umiak/ops/nn/attention.h"

#include <cmath>
#include <limits>

#include "umiak/dispatch/call.h"
#include "umiak/kernels/gpu_kernels.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/nn/dropout.h"
#include "umiak/ops/nn/softmax.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/shape/copy.h"
#include "umiak/ops/shape/shape.h"
#include "umiak/ops/widen.h"

namespace umiak {
namespace {

constexpr Check kCheck{"scaled_dot_product_attention"};
constexpr double kHidden = FusedAttention::kHidden;
constexpr double kUnseen = -std::numeric_limits<double>::infinity();

/// As [batch, heads, positions, width] of at least 32 bits, with a head for each of the query's.
Tensor by_head(const Tensor& x, const Tensor& query) {
  const Tensor heads = swapaxes(widen(kCheck, x), 1, 2);
  if (x.shape(2) == query.shape(2)) return heads;
  return repeat_interleave(heads, query.shape(2) / x.shape(2), 1);
}

/// [batch, heads, queries, keys]
Tensor weights_of(const Tensor& query, const Tensor& key, TensorList masks, double scale,
                  bool causal) {
  Tensor scores = matmul(by_head(query, query) * scale, by_head(key, query), false, true);
  for (const Tensor& mask : masks) {
    scores = mask.dtype() == DType::Bool ? where(mask, scores, kHidden)
                                         : scores + clip(cast(mask, scores.dtype()), kHidden, {});
  }
  if (causal) {
    scores = where(tril(ones({scores.shape().slice(2, 4), DType::Bool})), scores, kUnseen);
  }
  return exact_softmax(scores);
}

/// Gives the output and the log sums. The list holds the bias, if there is one.
struct Attend {
  static constexpr std::string_view name = "attend";
  static constexpr bool needs_values = true;
  static constexpr Keep keep = Keep::inputs() | Keep::outputs();
  FusedAttention how;

  static Specs infer(const Tensor& query, const Tensor& /*key*/, const Tensor& value,
                     TensorList /*bias*/) {
    const int64_t terms = query.place().is_gpu() ? 1 : 2;
    return {
        {query.shape().replace(3, value.shape(3)), query.dtype()},
        {{query.shape(0), query.shape(2), query.shape(1), terms}, compute_dtype(query.dtype())}};
  }

  void run(const Backend& /*on*/, const Array& query, const Array& key, const Array& value,
           const Arrays& bias, const Arrays& outs) const {
    const AttentionArrays arrays{query,   key,    value, bias.empty() ? Array() : bias[0],
                                 outs[0], outs[1]};
    query.place().is_gpu() ? gpu_kernels().attend(how, arrays) : cpu::attend(how, arrays);
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    if (grad_enabled()) return composed_backward(grad, saved);
    const auto input = [&](size_t i) {
      return i < saved.input_count() ? saved.input(i).array() : Array();
    };
    const auto room = [&](size_t i) {
      return Array({saved.spec(i).shape, grad.dtype()}, grad.place());
    };
    const AttentionArrays arrays{
        input(0), input(1), input(2), input(3), saved.output(0).array(), saved.output(1).array()};
    const AttentionGrads out{room(0), room(1), room(2), trains_bias(saved) ? room(3) : Array()};
    grad.place().is_gpu() ? gpu_kernels().attend_grad(how, arrays, grad.array(), out)
                          : cpu::attend_grad(how, arrays, grad.array(), out);
    Grads grads{Tensor(out.query), Tensor(out.key), Tensor(out.value)};
    if (trains_bias(saved)) grads.push_back(Tensor(out.bias));
    return grads;
  }

  static bool trains_bias(const Saved& saved) { return saved.input_count() > 3 && saved.wants(3); }

  Grads composed_backward(const Tensor& grad, const Saved& saved) const {
    if (how.dropout != 0 && grad.place().is_gpu()) {
      kCheck.fail(ErrorKind::NotImplemented,
                  "has no gradient of second order with dropout in 16 bits on a GPU; use float32");
    }
    const Tensor query = saved.input(0);
    const Tensor key = saved.input(1);
    const auto heads = [&](const Tensor& x) { return by_head(x, query); };
    const auto over_sharers = [&](const Tensor& x) {
      return swapaxes(sum(reshape(x, x.shape().splice(1, 2, {key.shape(2), -1})), {2}), 1, 2);
    };
    const Tensor weights = weights_of(query, key, saved.inputs_from(3), how.scale, how.causal);
    const auto drop = [&](const Tensor& x) { return dropout_from(how.stream, x, how.dropout); };
    const Tensor pulls = drop(matmul(heads(grad), heads(saved.input(2)), false, true));
    Tensor scores = weights * (pulls - sum(pulls * weights, {3}, true));
    if (saved.input_count() > 3 && saved.spec(3).dtype == DType::Bool) {
      scores = where(saved.input(3), scores, 0);
    }
    Grads grads{swapaxes(matmul(scores, heads(key)), 1, 2) * how.scale,
                over_sharers(matmul(scores, heads(query), true)) * how.scale,
                over_sharers(matmul(drop(weights), heads(grad), true))};
    if (trains_bias(saved)) grads.push_back(scores);
    return grads;
  }
};

bool is_trained(const Tensor& x) { return grad_enabled() && x.needs_gradient(); }
bool any_is_trained(const auto&... x) { return (is_trained(x) || ...); }

Tensor with_four_axes(const Tensor& x) {
  return reshape(x, x.shape().splice(0, 0, Shape::filled(4 - x.rank(), 1)));
}

/// The mask as a GPU takes it. The gradient is computed from the log sums, in which a lower bias
/// would swallow the scores of a query that sees no key.
Tensor bias_of(const Tensor& mask, const Tensor& query, const Tensor& key) {
  constexpr double kLowest = -0x1p15;
  const Tensor bias =
      mask.dtype() == DType::Bool ? where(mask, 0.0, kLowest) : maximum(mask, kLowest);
  const Tensor given = with_four_axes(cast(bias, query.dtype()));
  return broadcast_view(given, {given.shape(0), given.shape(1), query.shape(1), key.shape(1)});
}

// These give an undefined tensor where the device has no kernel, or the composition is quicker.

Tensor attend_on_gpu(FusedAttention how, const Tensor& query, const Tensor& key,
                     const Tensor& value, TensorList masks) {
  if (!is_half(query.dtype()) || std::ranges::any_of(masks, is_trained)) return {};
  Tensors bias;
  for (const Tensor& mask : masks) bias.push_back(bias_of(mask, query, key));
  const AttentionArrays arrays{query.array(), key.array(), value.array(),
                               bias.empty() ? Array() : bias[0].array()};
  if (!gpu_kernels().can_attend(how, arrays, any_is_trained(query, key, value))) return {};
  if (how.dropout != 0) how.stream = reserve_random_stream();
  return call(Attend{how}, query, key, value, TensorList(bias))[0];
}

Tensor attend_on_cpu(FusedAttention how, const Tensor& query, const Tensor& key,
                     const Tensor& value, TensorList masks) {
  // Fewer queries do not repay the packing of the keys. Heads that share a trained mask take turns
  // at each tile, which leaves threads idle unless there are several tiles.
  const bool trains_mask = std::ranges::any_of(masks, is_trained);
  const int64_t least_queries = trains_mask ? 1024 : 16;
  // For up to 512 keys, keeping the weights is quicker than computing them again.
  const bool trains = trains_mask || how.dropout != 0 || any_is_trained(query, key, value);
  const int64_t least_keys = trains ? 513 : 1;
  if (query.shape(1) < least_queries || key.shape(1) < least_keys || query.size() == 0 ||
      value.size() == 0)
    return {};
  Tensors bias;
  for (const Tensor& mask : masks) bias.push_back(with_four_axes(mask));
  if (how.dropout != 0) how.stream = reserve_random_stream();
  return cast(call(Attend{how}, widen(kCheck, query), widen(kCheck, key), widen(kCheck, value),
                   TensorList(bias))[0],
              query.dtype());
}

/// The list holds the mask, if there is one.
struct Attention {
  static constexpr std::string_view name = kCheck.op;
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
    const double scale = options.scale.value_or(1 / std::sqrt(static_cast<double>(query.shape(3))));
    const FusedAttention how{scale, options.causal, options.training ? options.dropout : 0};
    if (!query.is_symbol() && options.dropout >= 0 && options.dropout < 1) {
      const auto fused = query.place().is_gpu() ? attend_on_gpu : attend_on_cpu;
      if (Tensor out = fused(how, query, key, value, masks); out.defined()) return out;
    }
    const Tensor weights = dropout(weights_of(query, key, masks, scale, options.causal),
                                   {options.dropout, {}, options.training});
    return contiguous(cast(swapaxes(matmul(weights, by_head(value, query)), 1, 2), query.dtype()));
  }
};

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                 const AttentionOptions& options) {
  return call(Attention{options}, query, key, value, if_defined(mask));
}

}  // namespace umiak
