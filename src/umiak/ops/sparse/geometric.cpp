#include "umiak/ops/sparse/geometric.h"

#include "umiak/dispatch/call.h"
#include "umiak/ops/computed/call.h"
#include "umiak/ops/creation/creation.h"
#include "umiak/ops/elementwise/elementwise.h"
#include "umiak/ops/indexing/gather.h"
#include "umiak/ops/indexing/scatter.h"
#include "umiak/ops/linalg/matmul.h"
#include "umiak/ops/reduction/reduction.h"
#include "umiak/ops/reduction/rescaling.h"
#include "umiak/ops/shape/shape.h"

namespace umiak {
namespace {

Addressing by_id(std::string_view op) { return {.op = op, .wraps = false}; }

void check_rows(const Check& check, const Tensor& rows, const Tensor& ids) {
  check.value(rows.rank() > 0 && agree(rows.shape(0), ids.shape(0)), "needs a row for each of ",
              ids.shape(0), " ids, got shape ", rows.shape());
}

/// Adds up the rows of the matrix `x` that each node receives, each times its edge's weight if the
/// list has a vector of those.
struct SendRows {
  std::string_view name;
  int64_t nodes;
  UMIAK_FIELDS(name, nodes)

  Spec infer(const Tensor& x, const Tensor& /*sources*/, const Tensor& /*targets*/,
             TensorList /*weights*/) const {
    return {x.shape().replace(0, nodes), x.dtype()};
  }

  void run(const Backend& on, const Array& x, const Array& sources, const Array& targets,
           const Arrays& weights, const Array& out) const {
    on.fill(0, out);
    on.send(x, selector(by_id(name), {&sources, 1}), weights.empty() ? nullptr : weights.data(),
            selector(by_id(name), {&targets, 1}), out);
  }

  static Keep keep_for(const Saved& saved) {
    return Keep::inputs_from(1) | Keep::input(0).when(saved.input_count() > 3 && saved.wants(3));
  }

  Grads backward(const Tensor& grad, const Saved& saved) const {
    const Tensor sources = saved.input(1);
    const Tensor targets = saved.input(2);
    const Tensors weights = saved.inputs_from(3);
    Grads grads(saved.input_count());
    if (saved.wants(0)) {
      grads[0] =
          call(SendRows{name, saved.spec(0).shape[0]}, grad, targets, sources, TensorList(weights));
    }
    if (!weights.empty() && saved.wants(3)) {
      grads[3] = dot(gather_at(by_id(name), saved.input(0), {&sources, 1}),
                     gather_at(by_id(name), grad, {&targets, 1}));
    }
    return grads;
  }
};

/// Divides the sums of rows by their counts.
Tensor averaged(const Addressing& how, const Tensor& total, const Tensor& ids) {
  const Shape column = Dims::filled(total.rank(), 1).replace(0, total.shape(0));
  const Tensor terms = maximum(sum_at(how, column, {&ids, 1}, ones({{}, DType::Int64})), 1);
  return is_integer(total.dtype()) ? trunc_divide(total, terms)
                                   : total / cast(terms, total.dtype());
}

/// Its last input is a tensor with as many rows as the result, if `count` is not positive; without
/// one, the ids decide.
struct PoolRows {
  std::string_view name;
  Pool pool;
  int64_t count = 0;
  UMIAK_FIELDS(name, pool, count)

  Spec infer(const Tensor& rows, const Tensor& ids, TensorList model) const {
    const Check check{name};
    check_rows(check, rows, ids);
    check.type(is_floating(rows.dtype()) || is_integer(rows.dtype()), "needs real numbers, got ",
               rows.dtype());
    const int64_t inferred = model.empty() ? kUnknown : model[0].shape(0);
    return {rows.shape().replace(0, count > 0 ? count : inferred), rows.dtype()};
  }

  Tensor expand(const Tensor& rows, const Tensor& ids, TensorList model) const {
    const Addressing how = by_id(name);
    const Tensors at{ids};
    const DType dtype = rows.dtype();
    Shape shape = infer(rows, ids, model).shape;
    if (shape[0] == kUnknown) shape[0] = ids.size() == 0 ? 0 : past_largest(ids);

    if (pool == Pool::Sum) return sum_at(how, shape, at, rows);
    if (pool == Pool::Mean) {
      const DType wide = is_integer(dtype) ? DType::Int64 : compute_dtype(dtype);
      Tensor total = sum_at(how, shape, at, cast(rows, wide));
      if (has_overflowed(total)) total = sum_at(how, shape, at, cast(rows, DType::Float64));
      return cast(averaged(how, total, ids), dtype);
    }
    const Combine combine = pool == Pool::Max ? Combine::Max : Combine::Min;
    const Tensor start = scatter_at(how, zeros({shape, dtype}), at, neutral_for(combine, dtype),
                                    Combine::Assign, Write::InPlace);
    return scatter_at(how, start, at, rows, combine);
  }

  int64_t past_largest(const Tensor& ids) const {
    const int64_t largest = std::max<int64_t>(max(ids).item().integer(), 0);
    Check{name}.index(largest < INT64_MAX, "id ", largest, " is out of range");
    return largest + 1;
  }
};

Tensor rows_at(const Check& check, const Tensor& x, const Tensor& ids) {
  check.value(x.rank() > 0, "needs a row for each node, got a tensor of rank 0");
  return gather_at(by_id(check.op), x, Tensors{id_vector(check, ids)});
}

/// Broadcasts the rows against each other, leaving the first axes aligned.
Tensor combine_rows(const Check& check, BinaryOp op, Tensor x, Tensor y) {
  check.value(y.rank() > 0 && agree(x.shape(0), y.shape(0)), "needs a row for each of ", x.shape(0),
              " edges, got shape ", y.shape());
  const int rank = std::max({x.rank(), y.rank(), 2});
  for (Tensor* side : {&x, &y}) {
    while (side->rank() < rank) *side = unsqueeze(*side, {1});
  }
  broadcast_shapes(check, x.shape(), y.shape());
  return binary(op, x, y);
}

Tensor receive(const Check& check, const Tensor& messages, const Tensor& x, const Edges& edges,
               Pool pool, int64_t nodes) {
  return call(PoolRows{check.op, pool, nodes}, messages, id_vector(check, edges.targets),
              TensorList(&x, 1));
}

/// Whether SendRows can do the work.
bool can_send(const Tensor& x, const Edges& edges, Pool pool) {
  return (pool == Pool::Sum || pool == Pool::Mean) && x.is_dense() && edges.sources.is_dense() &&
         edges.targets.is_dense() && x.rank() > 0 && x.size() > 0 &&
         (x.dtype() == DType::Float32 || x.dtype() == DType::Float64) &&
         edges.sources.size() == edges.targets.size();
}

/// Whether `y` has one number for each edge, and leaves the shape of the rows of `x` as it is.
bool are_weights(const Tensor& y, const Tensor& x, const Edges& edges) {
  return y.is_dense() && y.dtype() == x.dtype() && x.rank() > 1 && y.rank() > 0 &&
         y.rank() <= x.rank() && y.shape(0) == y.size() && y.size() == edges.sources.size();
}

Tensor send(const Check& check, const Tensor& x, TensorList weights, const Edges& edges, Pool pool,
            int64_t nodes) {
  const SendRows op{check.op, nodes > 0 ? nodes : x.shape(0)};
  const Tensor sources = id_vector(check, edges.sources);
  const Tensor targets = id_vector(check, edges.targets);
  Tensor total = reshape(call(op, reshape(x, {x.shape(0), -1}), sources, targets, weights),
                         x.shape().replace(0, op.nodes));
  if (pool == Pool::Sum) return total;
  if (!has_overflowed(total)) return averaged(by_id(check.op), total, targets);
  Tensors wide;
  for (const Tensor& weight : weights) wide.push_back(cast(weight, DType::Float64));
  return cast(send(check, cast(x, DType::Float64), wide, edges, pool, nodes), x.dtype());
}

/// The list has the edges' rows, if there is a `message` to make of them.
struct SendReceive {
  std::string_view name;
  std::optional<BinaryOp> message;
  Pool pool;
  int64_t out_size;
  UMIAK_FIELDS(name, message, pool, out_size)

  Tensor in_parts(const Tensor& x, const Edges& edges, TensorList y) const {
    const Check check{name};
    const Tensor rows = rows_at(check, x, edges.sources);
    return receive(check, message ? combine_rows(check, *message, rows, y[0]) : rows, x, edges,
                   pool, out_size);
  }

  Spec infer(const Tensor& x, const Tensor& sources, const Tensor& targets, TensorList y) const {
    return computed::specs_of([&] { return Tensors{in_parts(x, {sources, targets}, y)}; })[0];
  }

  Tensor expand(const Tensor& x, const Tensor& sources, const Tensor& targets, TensorList y) const {
    const Edges edges{sources, targets};
    if (!can_send(x, edges, pool)) return in_parts(x, edges, y);
    if (!message) return send({name}, x, {}, edges, pool, out_size);
    return message == BinaryOp::Multiply && are_weights(y[0], x, edges)
               ? send({name}, x, Tensors{flatten(y[0])}, edges, pool, out_size)
               : in_parts(x, edges, y);
  }

  /// A program records the whole. With values, the parts make the checks that `infer` would.
  Tensor operator()(const Tensor& x, const Edges& edges, TensorList y) const {
    const bool is_recorded = mode().recorder != nullptr || x.is_symbol() ||
                             edges.sources.is_symbol() || edges.targets.is_symbol() ||
                             std::ranges::any_of(y, &Tensor::is_symbol);
    return is_recorded ? call(*this, x, edges.sources, edges.targets, y)
                       : expand(x, edges.sources, edges.targets, y);
  }
};

Tensor pass_messages(std::string_view name, const Tensor& x, const Edges& edges, const Tensors& y,
                     std::optional<BinaryOp> message, Pool pool, const computed::Integer& nodes) {
  const auto run = [name](const Tensor& rows, const Tensor& sources, const Tensor& targets,
                          const Tensors& others, std::optional<BinaryOp> op, Pool how,
                          int64_t count) {
    return SendReceive{name, op, how, count}(rows, {sources, targets}, others);
  };
  const auto infer = [name](const Tensor& rows, const Tensor& sources, const Tensor& targets,
                            const Tensors& others, std::optional<BinaryOp> op, Pool how,
                            const computed::Integer& /*count*/) {
    const Spec spec = SendReceive{name, op, how, 0}.infer(rows, sources, targets, others);
    return Spec{spec.shape.replace(0, kUnknown), spec.dtype};
  };
  return computed::call(name, "message, pool, out_size", infer, run, x, edges.sources,
                        edges.targets, y, message, pool, nodes);
}

}  // namespace

Tensor pool_segments(const Tensor& data, const Tensor& ids, Pool pool) {
  constexpr std::array kNames{"segment_sum", "segment_mean", "segment_max", "segment_min"};
  const Check check{kNames[static_cast<size_t>(pool)]};
  return call(PoolRows{check.op, pool}, data, id_vector(check, ids), TensorList());
}

Tensor send_u_recv(const Tensor& x, const Edges& edges, Pool pool, int64_t nodes) {
  return SendReceive{"send_u_recv", {}, pool, nodes}(x, edges, {});
}

Tensor send_ue_recv(const Tensor& x, const Tensor& y, const Edges& edges, BinaryOp op, Pool pool,
                    int64_t nodes) {
  return SendReceive{"send_ue_recv", op, pool, nodes}(x, edges, {&y, 1});
}

Tensor computed::send_u_recv(const Tensor& x, const Edges& edges, Pool pool, const Integer& nodes) {
  return pass_messages("send_u_recv", x, edges, {}, {}, pool, nodes);
}

Tensor computed::send_ue_recv(const Tensor& x, const Tensor& y, const Edges& edges, BinaryOp op,
                              Pool pool, const Integer& nodes) {
  return pass_messages("send_ue_recv", x, edges, {y}, op, pool, nodes);
}

Tensor send_uv(const Tensor& x, const Tensor& y, const Edges& edges, BinaryOp op) {
  const Check check{"send_uv"};
  const Tensor from = rows_at(check, x, edges.sources);
  return combine_rows(check, op, from, rows_at(check, y, edges.targets));
}

}  // namespace umiak
